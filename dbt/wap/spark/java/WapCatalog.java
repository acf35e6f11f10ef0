package dbt.wap;

import java.io.Closeable;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.spark.SparkUtil;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;
import org.apache.spark.sql.execution.CacheManager;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Iceberg's Spark catalog, with names that ignore case and, on a branch, files that cannot be deleted.
 * Spark makes one for each session. It is compiled against Spark 4.1 and also has to run on 3.5.
 */
public class WapCatalog extends LandingCatalog implements Closeable {
  private Router router;
  private Catalog catalog;
  private Requests requests;

  @Override
  protected Catalog buildIcebergCatalog(String name, CaseInsensitiveStringMap given) {
    Options options = new Options(given);
    Function<CaseInsensitiveStringMap, Catalog> open =
        options.isLent()
            ? each -> options.server(name).open(SparkUtil.hadoopConfCatalogOverrides(SparkSession.active(), name))
            : each -> super.buildIcebergCatalog(name, each);
    Catalog main = options.main().map(open).orElse(null);
    CacheManager cache = SparkSession.active().sharedState().cacheManager();
    Relayed relayed = new Relayed();
    Catalog own =
        options.relay() == null
            ? open.apply(options.own())
            : new BranchCatalog(name, relayed, options.server(name), options);
    Activity activity = new Activity(() -> !cache.isEmpty(), options.fence(own));
    router = new Router(options, own, main, new Recorder(activity));
    StorageProbe probe = new StorageProbe(name, options.own().asCaseSensitiveMap());
    Changes changes = new Changes(router.asCatalog());
    requests = new Requests(SparkSession.active(), activity, relayed, changes, probe::write, this::lastChange);
    catalog = changes.asCatalog();
    return catalog;
  }

  /** For a caller that can reach this JVM, and so needs no statement. See {@link Requests}. */
  public String answer(String request) {
    return requests.answer(request).orElseThrow();
  }

  @Override
  public Map<String, String> loadNamespaceMetadata(String[] levels) throws NoSuchNamespaceException {
    if (levels.length != 1) {
      return super.loadNamespaceMetadata(levels);
    }
    Optional<String> answer = requests.answer(levels[0]);
    if (answer.isPresent()) {
      return Map.of(Requests.ANSWER, answer.get());
    }
    return Requests.withVersion(levels[0], super.loadNamespaceMetadata(levels));
  }

  /** As {@code spark_catalog}, it lets the metastore's other tables and views be read. */
  @Override
  public Table loadTable(Identifier ident) throws NoSuchTableException {
    try {
      return super.loadTable(ident);
    } catch (NoSuchTableException absent) {
      if (!name().equals("spark_catalog")) {
        throw absent;
      }
      return Metastore.findForeign(ident).orElseThrow(() -> absent);
    }
  }

  /** Spark loads the target of a write through this one, which therefore never falls through. */
  @Override
  public Table loadTable(Identifier ident, Set<TableWritePrivilege> privileges) throws NoSuchTableException {
    Table table = super.loadTable(ident);
    if (table instanceof LandingTable files) {
      throw files.readOnly();
    }
    return table;
  }

  /** Where files are kept, walking a table to delete them would only waste time. */
  @Override
  public boolean purgeTable(Identifier ident) {
    boolean keepsFiles = catalog.loadTable(buildIdentifier(ident)).io() instanceof KeepFiles;
    return keepsFiles ? dropTable(ident) : super.purgeTable(ident);
  }

  /** Iceberg ignores CASCADE, which dbt's drop_schema relies on. */
  @Override
  public boolean dropNamespace(String[] levels, boolean cascade) throws NoSuchNamespaceException {
    Namespace namespace = Namespace.of(levels);
    if (cascade && ((SupportsNamespaces) catalog).namespaceExists(namespace)) {
      ViewCatalog views = (ViewCatalog) catalog;
      views.listViews(namespace).forEach(views::dropView);
      catalog.listTables(namespace).forEach(table -> catalog.dropTable(table, false));
    }
    return super.dropNamespace(levels, cascade);
  }

  @Override
  public void close() throws IOException {
    router.close();
  }
}
