package dbt.wap;

import java.io.Closeable;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.exceptions.NoSuchViewException;

/**
 * Sends each call to the session's own catalog, or to main if its schema is unbranched.
 * It is a proxy so that no method escapes it, whichever version of Iceberg a server has.
 */
record Router(
    Catalog own, Catalog main, Recorder recorder, boolean writable, Spellings spellings, Predicate<String> unbranched)
    implements InvocationHandler, Closeable {

  /** {@code main} is null if every schema is branched. */
  Router(Options options, Catalog own, Catalog main, Recorder recorder) {
    this(own, main, recorder, options.isWritable(), options.spellings(), options.unbranchedSchemas());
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
    if (method.getName().equals("buildTable")) {
      return recorder.record(call, () -> new DeclaredTable(target, call.relations().get(0), (Schema) arguments[1]));
    }
    if (method.getDeclaringClass() == ViewCatalog.class && !(target instanceof ViewCatalog)) {
      return withoutViews(call);
    }
    return recorder.record(call, () -> call.on(target));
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
    List<Boolean> onMain = call.namespaces().map(this::isUnbranched).distinct().toList();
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
