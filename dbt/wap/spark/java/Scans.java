package dbt.wap;

import java.io.Serializable;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.metrics.MetricsReport;
import org.apache.iceberg.metrics.MetricsReporter;
import org.apache.iceberg.metrics.MetricsReporters;
import org.apache.iceberg.metrics.ScanMetricsResult;
import org.apache.iceberg.metrics.ScanReport;

/** Adds up the scans that one session plans, beside whatever reporter the user has set. */
public class Scans implements MetricsReporter, Serializable {
  private static final long serialVersionUID = 1L;

  private final AtomicLong files = new AtomicLong();
  private final AtomicLong bytes = new AtomicLong();

  public Object watch(Object loaded) {
    if (loaded == null || loaded.getClass() != BaseTable.class) {
      return loaded;
    }
    BaseTable table = (BaseTable) loaded;
    return new BaseTable(table.operations(), table.name(), MetricsReporters.combine(table.reporter(), this));
  }

  public void report(MetricsReport report) {
    if (report instanceof ScanReport) {
      ScanMetricsResult scan = ((ScanReport) report).scanMetrics();
      if (scan.resultDataFiles() != null && scan.totalFileSizeInBytes() != null) {
        files.addAndGet(scan.resultDataFiles().value());
        bytes.addAndGet(scan.totalFileSizeInBytes().value());
      }
    }
  }

  public String toString() {
    return files.get() + " " + bytes.get();
  }
}
