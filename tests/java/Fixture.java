package dbt.wap;

import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.view.ViewBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A branch and a main, each with the schemas `a` and `raw`. The branch has the table a.t, with one file. */
abstract class Fixture {
  static final Schema SCHEMA = new Schema(Types.NestedField.optional(1, "Id", Types.IntegerType.get()));
  static final TableIdentifier T = name("a.t");

  final InMemoryCatalog branch = newCatalog();
  final InMemoryCatalog main = newCatalog();
  boolean sparkHasCache = false;
  final Activity activity = new Activity(() -> sparkHasCache, new Fence(branch, "ended"));

  Fixture() {
    append(branch.createTable(T, SCHEMA));
  }

  static TableIdentifier name(String dotted) {
    return TableIdentifier.parse(dotted);
  }

  static Options options(Map<String, String> given) {
    return new Options(new CaseInsensitiveStringMap(given));
  }

  static void append(Table table) {
    DataFiles.Builder file = DataFiles.builder(PartitionSpec.unpartitioned()).withPath(UUID.randomUUID() + ".parquet");
    table.newAppend().appendFile(file.withFileSizeInBytes(10).withRecordCount(1).build()).commit();
  }

  static ViewBuilder view(Catalog catalog, TableIdentifier name) {
    ViewBuilder builder = ((ViewCatalog) catalog).buildView(name);
    return builder.withSchema(SCHEMA).withDefaultNamespace(name.namespace()).withQuery("spark", "select 1");
  }

  Catalog routed(Map<String, String> given) {
    return new Router(options(given), branch, main, new Recorder(activity)).asCatalog();
  }

  private static InMemoryCatalog newCatalog() {
    InMemoryCatalog catalog = new InMemoryCatalog();
    catalog.initialize("lake", Map.of());
    catalog.createNamespace(Namespace.of("a"));
    catalog.createNamespace(Namespace.of("raw"));
    return catalog;
  }
}
