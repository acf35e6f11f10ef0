package dbt.wap;

import java.io.Closeable;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.spark.SparkCatalog;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Iceberg's Spark catalog, with names that ignore case and, on a branch, files that cannot be deleted. */
public class WapCatalog extends SparkCatalog implements Closeable {
  private Router router;
  private Catalog catalog;

  protected Catalog buildIcebergCatalog(String name, CaseInsensitiveStringMap options) {
    Map own = new HashMap(options.asCaseSensitiveMap());
    Catalog main = null;
    if (options.containsKey("wap.unbranched")) {
      Map direct = new HashMap(own);
      direct.put("uri", options.get("wap.main-uri"));
      main = super.buildIcebergCatalog(name, new CaseInsensitiveStringMap(direct));
    }
    if (options.containsKey(KeepFiles.ACCESS)) {
      if (options.containsKey("io-impl")) {
        own.put(KeepFiles.DELEGATE, options.get("io-impl"));
      }
      own.put("io-impl", KeepFiles.class.getName());
    }
    router =
        new Router(
            super.buildIcebergCatalog(name, new CaseInsensitiveStringMap(own)),
            !"read".equals(options.get(KeepFiles.ACCESS)),
            main,
            (String) options.get("wap.unbranched"),
            (String) options.get("wap.spellings"));
    Class[] roles = {Catalog.class, SupportsNamespaces.class, ViewCatalog.class};
    catalog = (Catalog) Proxy.newProxyInstance(WapCatalog.class.getClassLoader(), roles, router);
    return catalog;
  }

  /** Where files are kept, walking a table to delete them would only waste time. */
  public boolean purgeTable(Identifier ident) {
    boolean keepsFiles = catalog.loadTable(buildIdentifier(ident)).io() instanceof KeepFiles;
    return keepsFiles ? dropTable(ident) : super.purgeTable(ident);
  }

  /** Iceberg ignores CASCADE, which dbt's drop_schema relies on. */
  public boolean dropNamespace(String[] levels, boolean cascade) throws NoSuchNamespaceException {
    Namespace namespace = Namespace.of(levels);
    if (cascade && ((SupportsNamespaces) catalog).namespaceExists(namespace)) {
      for (Object view : ((ViewCatalog) catalog).listViews(namespace)) {
        ((ViewCatalog) catalog).dropView((TableIdentifier) view);
      }
      for (Object table : catalog.listTables(namespace)) {
        catalog.dropTable((TableIdentifier) table, false);
      }
    }
    return super.dropNamespace(levels, cascade);
  }

  public void close() throws IOException {
    router.close();
  }
}
