package dbt.wap;

import org.apache.iceberg.metrics.ScanMetricsResult;

/** The data files, and their bytes, that one session has ever planned to read. */
final class Scans {
  private long files;
  private long bytes;

  synchronized void add(ScanMetricsResult scan) {
    if (scan.resultDataFiles() != null && scan.totalFileSizeInBytes() != null) {
      files += scan.resultDataFiles().value();
      bytes += scan.totalFileSizeInBytes().value();
    }
  }

  synchronized String totals() {
    return files + " " + bytes;
  }
}
