package dbt.wap;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TruncatableTable;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Plain files as a table that can only be read. They are listed for each query, and not when the table is loaded. */
class LandingTable implements SupportsRead, SupportsWrite, TruncatableTable {
  final Landing landing;

  private final String name;
  private final Runnable noteScan;

  LandingTable(String name, Landing landing, Runnable noteScan) {
    this.name = name;
    this.landing = landing;
    this.noteScan = noteScan;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public StructType schema() {
    return landing.schema();
  }

  @Override
  public Transform[] partitioning() {
    return landing.partitions().stream()
        .map(each -> Expressions.identity("`" + each.replace("`", "``") + "`"))
        .toArray(Transform[]::new);
  }

  @Override
  public Map<String, String> properties() {
    return Map.of("provider", landing.format(), "location", landing.location());
  }

  /** It claims the writes so that it gets to say why it refuses them. */
  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(
        TableCapability.BATCH_READ,
        TableCapability.BATCH_WRITE,
        TableCapability.ACCEPT_ANY_SCHEMA,
        TableCapability.TRUNCATE,
        TableCapability.OVERWRITE_BY_FILTER,
        TableCapability.OVERWRITE_DYNAMIC);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    noteScan.run();
    Map<String, String> all = new HashMap<>(new CaseInsensitiveStringMap(landing.options()));
    all.putAll(options);
    return landing.open().newScanBuilder(new CaseInsensitiveStringMap(all));
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    throw readOnly();
  }

  @Override
  public boolean truncateTable() {
    throw readOnly();
  }

  RuntimeException readOnly() {
    return new UnsupportedOperationException(
        "%s stands for the files at %s, which can only be read. Write to another table, or drop this one first: "
                .formatted(name, landing.location())
            + "that leaves the files as they are.");
  }

  /** Spark asks for one in the same way whether or not a query follows, and then writes the query's rows to it. */
  static final class Staged extends LandingTable implements StagedTable {
    private final Runnable commit;

    Staged(String name, Landing landing, Runnable commit) {
      super(name, landing, () -> {});
      this.commit = commit;
    }

    @Override
    RuntimeException readOnly() {
      return new UnsupportedOperationException(
          "Refused: this would write %s at %s, and `using %s` with a location only reads the files that are there."
                  .formatted(name(), landing.location(), landing.format())
              + " To store a query's rows, leave out the location or write `using iceberg`.");
    }

    @Override
    public void commitStagedChanges() {
      commit.run();
    }

    @Override
    public void abortStagedChanges() {}
  }
}
