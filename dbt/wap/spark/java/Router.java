package dbt.wap;

import java.io.Closeable;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.exceptions.NoSuchViewException;

/**
 * Sends each call to the session's own catalog, or to main if it is about an unbranched schema or a log.
 * It is a proxy so that no method escapes it, whichever version of Iceberg a server has.
 */
record Router(
    Catalog own, Catalog main, Recorder recorder, boolean writable, Spellings spellings,
    Predicate<String> unbranched, Set<String> logs)
    implements InvocationHandler, Closeable {

  /** {@code main} is null if everything is branched. */
  Router(Options options, Catalog own, Catalog main, Recorder recorder) {
    this(own, main, recorder, options.isWritable(), options.spellings(), options.unbranchedSchemas(),
        options.logs());
  }

  Catalog asCatalog() {
    Class<?>[] roles = {Catalog.class, SupportsNamespaces.class, ViewCatalog.class};
    return (Catalog) Proxy.newProxyInstance(Router.class.getClassLoader(), roles, this);
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) {
    Call call = new Call(method, arguments).spelt(spellings);
    if (!writable && !call.onlyReads()) {
      throw KeepFiles.readOnly();
    }
    Catalog target = target(call);
    if (method.getName().startsWith("build") && isLog(call.relations().get(0))) {
      makeOnMain(call.relations().get(0).namespace());
    }
    if (method.getName().equals("buildTable")) {
      return recorder.record(call, () -> new DeclaredTable(target, call.relations().get(0), (Schema) arguments[1]));
    }
    if (method.getDeclaringClass() == ViewCatalog.class && !(target instanceof ViewCatalog)) {
      return withoutViews(call);
    }
    if (target == own && !logs.isEmpty() && Set.of("listTables", "listViews").contains(method.getName())) {
      return listWithLogs(call);
    }
    return recorder.record(call, () -> call.on(target));
  }

  /** dbt has made the schema on the branch only. */
  private void makeOnMain(Namespace namespace) {
    SupportsNamespaces schemas = (SupportsNamespaces) main;
    try {
      if (!schemas.namespaceExists(namespace)) {
        schemas.createNamespace(namespace);
      }
    } catch (RuntimeException e) {
      if (!schemas.namespaceExists(namespace)) { // Otherwise another thread was first.
        throw e;
      }
    }
  }

  private List<TableIdentifier> listWithLogs(Call call) {
    Namespace namespace = (Namespace) call.arguments()[0];
    boolean mainCanTell =
        call.method().getDeclaringClass().isInstance(main) && ((SupportsNamespaces) main).namespaceExists(namespace);
    Stream<TableIdentifier> onMain = mainCanTell ? listed(call, main).filter(this::isLog) : Stream.empty();
    return Stream.concat(listed(call, own).filter(each -> !isLog(each)), onMain).toList();
  }

  private static Stream<TableIdentifier> listed(Call call, Catalog catalog) {
    return ((List<?>) call.on(catalog)).stream().map(TableIdentifier.class::cast);
  }

  /** A metadata table goes where its table is. */
  private boolean isLog(TableIdentifier relation) {
    return Stream.of(relation, relation.namespace())
        .anyMatch(each -> logs.contains(each.toString().toLowerCase(Locale.ROOT)));
  }

  /** Spark looks for views in every catalog of this class, and Glue has none. */
  private static Object withoutViews(Call call) {
    return switch (call.method().getName()) {
      case "listViews" -> List.of();
      case "viewExists", "dropView" -> false;
      case "loadView" -> throw new NoSuchViewException("View does not exist: %s", call.relations().get(0));
      default -> throw new UnsupportedOperationException("This catalog has no views.");
    };
  }

  private Catalog target(Call call) {
    Stream<Boolean> places =
        call.relations().isEmpty()
            ? call.namespaces().map(this::isUnbranched)
            : call.relations().stream().map(each -> isLog(each) || isUnbranched(each.namespace()));
    List<Boolean> onMain = places.distinct().toList();
    if (onMain.size() > 1) {
      throw new UnsupportedOperationException(
          "A relation cannot be moved between a branched schema and an unbranched one. Copy it instead.");
    }
    return onMain.contains(true) ? main : own;
  }

  private boolean isUnbranched(Namespace namespace) {
    return !namespace.isEmpty() && unbranched.test(namespace.level(0));
  }

  @Override
  public void close() throws IOException {
    for (Catalog each : new Catalog[] {own, main}) {
      if (each instanceof Closeable open) {
        open.close();
      }
    }
  }
}
