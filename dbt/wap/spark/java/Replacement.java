package dbt.wap;

import java.lang.reflect.Proxy;
import java.util.List;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.Table;

/** Lets an overwrite of a {@link FileSubset} replace its files, and leave the rest of the table alone. */
record Replacement(long snapshot, List<FileScanTask> tasks, long staleRows) {
  private static final String STALE_ROWS = "dbt-wap.stale-records"; // As in iceberg/merges.py.

  /** Its commit fails if the table's rows have changed since the snapshot. */
  OverwriteFiles in(Table whole) {
    OverwriteFiles overwrite = whole.newOverwrite();
    tasks.forEach(each -> overwrite.deleteFile(each.file()));
    overwrite.validateFromSnapshot(snapshot).validateNoConflictingData().validateNoConflictingDeletes();
    overwrite.set(STALE_ROWS, Long.toString(staleRows));
    Class<?>[] role = {OverwriteFiles.class};
    return (OverwriteFiles) Proxy.newProxyInstance(getClass().getClassLoader(), role, (proxy, method, arguments) -> {
      Object result = method.getName().equals("overwriteByRowFilter") ? overwrite : new Call(method, arguments).on(overwrite);
      return result == overwrite ? proxy : result;
    });
  }
}
