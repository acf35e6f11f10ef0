package dbt.wap;

import org.apache.iceberg.BaseTable;
import org.apache.iceberg.IncrementalAppendScan;
import org.apache.iceberg.IncrementalChangelogScan;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.metrics.MetricsReporter;
import org.apache.iceberg.metrics.MetricsReporters;
import org.apache.iceberg.metrics.ScanReport;

/** A table that notes its scans and commits. It has to be a BaseTable, as Iceberg tests for that class. */
final class WatchedTable extends BaseTable {
  private static final long serialVersionUID = 1L;

  private final transient TableIdentifier relation;
  private final transient Activity activity;

  WatchedTable(BaseTable table, TableIdentifier relation, Activity activity) {
    super(
        new WatchedOperations(table.operations(), relation, activity),
        table.name(),
        reporter(table, relation, activity));
    this.relation = relation;
    this.activity = activity;
  }

  void noteLoad() {
    activity.loaded(relation, operations().current().metadataFileLocation());
    if (currentSnapshot() == null) { // Spark reads such a table without a scan, so a read cannot be told from a look.
      noteScan();
    }
  }

  /** Spark's distributed planning makes its scan by itself, which shows only here. */
  private static MetricsReporter reporter(BaseTable table, TableIdentifier relation, Activity activity) {
    return MetricsReporters.combine(table.reporter(), report -> {
      if (report instanceof ScanReport scan) {
        activity.scanned(relation, table.operations().current().metadataFileLocation());
        activity.scans.add(scan.scanMetrics());
      }
    });
  }

  private void noteScan() {
    activity.scanned(relation, operations().current().metadataFileLocation());
  }

  @Override
  public TableScan newScan() {
    noteScan();
    return super.newScan();
  }

  @Override
  public IncrementalAppendScan newIncrementalAppendScan() {
    noteScan();
    return super.newIncrementalAppendScan();
  }

  @Override
  public IncrementalChangelogScan newIncrementalChangelogScan() {
    noteScan();
    return super.newIncrementalChangelogScan();
  }

  /** BaseTable's own is not inherited outside its package. */
  private Object writeReplace() {
    return SerializableTable.copyOf(this);
  }
}
