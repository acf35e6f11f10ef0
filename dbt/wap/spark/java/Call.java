package dbt.wap;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;

/** One call of a method of Iceberg's, on its way to the object that will run it. */
record Call(Method method, Object[] arguments) {
  /** Any other method of a catalog counts as a change, such as one that a later Iceberg adds. */
  static final Set<String> ONLY_READING =
      Set.of(
          "name", "toString", "hashCode", "equals",
          "listNamespaces", "namespaceExists", "loadNamespaceMetadata",
          "listTables", "tableExists", "loadTable", "invalidateTable",
          "listViews", "viewExists", "loadView", "invalidateView");

  Call {
    arguments = arguments == null ? new Object[0] : arguments;
  }

  boolean onlyReads() {
    return ONLY_READING.contains(method.getName());
  }

  Call spelt(Spellings spellings) {
    Object[] spelt = arguments.clone();
    for (int i = 0; i < spelt.length; i++) {
      if (spelt[i] instanceof TableIdentifier relation) {
        spelt[i] = spellings.stored(relation);
      } else if (spelt[i] instanceof Namespace namespace) {
        spelt[i] = spellings.stored(namespace);
      }
    }
    return new Call(method, spelt);
  }

  List<TableIdentifier> relations() {
    return argumentsOf(TableIdentifier.class).toList();
  }

  Stream<Namespace> namespaces() {
    return Stream.concat(argumentsOf(Namespace.class), relations().stream().map(TableIdentifier::namespace));
  }

  /** Throws what the method throws. Iceberg's interfaces declare no checked exceptions. */
  Object on(Object target) {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException wrapper) {
      if (wrapper.getCause() instanceof Error error) {
        throw error;
      }
      throw wrapper.getCause() instanceof RuntimeException cause ? cause : new RuntimeException(wrapper.getCause());
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  private <T> Stream<T> argumentsOf(Class<T> type) {
    return Stream.of(arguments).filter(type::isInstance).map(type::cast);
  }
}
