package dbt.wap;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.spark.SparkCatalog;
import org.apache.iceberg.spark.SparkUtil;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.datasources.v2.V2SessionCatalog;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Iceberg's Spark catalog, with names that ignore case and, on a branch, files that cannot be deleted. */
public class WapCatalog extends SparkCatalog implements Closeable {
  private static final String MAIN = "wap.main.";
  private static final String PROBE = "__wap_probe_";

  private Router router;
  private Catalog catalog;
  private Map own;

  protected Catalog buildIcebergCatalog(String name, CaseInsensitiveStringMap options) {
    own = new HashMap(options.asCaseSensitiveMap());
    // A server may have its own settings for this name. They stay, but for those that choose the pointers.
    own.remove("catalog-impl");
    own.remove("ref.hash");
    Catalog main = null;
    if (options.containsKey("wap.unbranched")) {
      Map direct = new HashMap(own);
      direct.remove("warehouse");
      for (Object key : own.keySet()) {
        if (((String) key).startsWith(MAIN)) {
          direct.put(((String) key).substring(MAIN.length()), own.get(key));
        }
      }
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

  /** Two made-up schemas carry requests that SQL has no words for. See probe.py and session.py. */
  public Map loadNamespaceMetadata(String[] levels) throws NoSuchNamespaceException {
    if (levels.length == 1 && levels[0].equals("__wap_scans")) {
      return Collections.singletonMap("comment", router.scans.toString());
    }
    if (levels.length != 1 || !levels[0].startsWith(PROBE)) {
      return super.loadNamespaceMetadata(levels);
    }
    KeepFiles files = new KeepFiles();
    files.setConf(SparkUtil.hadoopConfCatalogOverrides(SparkSession.active(), name()));
    files.initialize(own);
    try {
      files.newOutputFile(own.get("warehouse") + "/" + levels[0]).createOrOverwrite().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      files.close();
    }
    return new HashMap();
  }

  /** As {@code spark_catalog}, it lets the metastore's other tables and views be read. */
  public Table loadTable(Identifier ident) throws NoSuchTableException {
    try {
      return super.loadTable(ident);
    } catch (NoSuchTableException absent) {
      Table other = name().equals("spark_catalog") ? fromMetastore(ident) : null;
      if (other == null) {
        throw absent;
      }
      return other;
    }
  }

  /** Spark loads the target of a write through this one, which therefore never falls through. */
  public Table loadTable(Identifier ident, Set privileges) throws NoSuchTableException {
    return super.loadTable(ident);
  }

  private static Table fromMetastore(Identifier ident) {
    V2SessionCatalog metastore = new V2SessionCatalog(SparkSession.active().sessionState().catalog());
    try {
      Table table = ident.namespace().length == 1 ? metastore.loadTable(ident) : null;
      return table == null || table.properties().containsKey("metadata_location") ? null : table;
    } catch (Exception e) {
      if (e instanceof AnalysisException) {
        return null;
      }
      throw new RuntimeException(e);
    }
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
