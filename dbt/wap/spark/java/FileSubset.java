package dbt.wap;

import java.lang.reflect.Proxy;
import java.util.List;
import org.apache.iceberg.BatchScan;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Scan;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Projections;
import org.apache.iceberg.io.CloseableIterable;

/**
 * Some files of a table, each with the deletes that applied to it in its snapshot, as a table of their own.
 * It is no BaseTable, for which Spark could plan a scan by itself, of all files.
 * Without a replacement, which may be null, it cannot be overwritten.
 */
record FileSubset(Table whole, String name, List<FileScanTask> tasks, Replacement replacement) {
  Table asTable() {
    Class<?>[] roles = {Table.class, HasTableOperations.class};
    return (Table) Proxy.newProxyInstance(getClass().getClassLoader(), roles, (proxy, method, arguments) ->
        switch (method.getName()) {
          case "name", "toString" -> name;
          case "equals" -> proxy == arguments[0];
          case "refresh" -> null;
          case "newOverwrite" -> replacement.in(whole);
          case "newAppend", "newFastAppend", "newDelete", "newReplacePartitions", "newRowDelta", "newRewrite" ->
              throw new UnsupportedOperationException(name + " can only be replaced as a whole.");
          default -> narrowed(new Call(method, arguments).on(whole));
        });
  }

  private Object narrowed(Object result) {
    if (!(result instanceof Scan<?, ?, ?> scan)) {
      return result;
    }
    Class<?>[] role = {scan instanceof BatchScan ? BatchScan.class : TableScan.class};
    return Proxy.newProxyInstance(getClass().getClassLoader(), role, (proxy, method, arguments) ->
        switch (method.getName()) {
          case "planFiles" -> CloseableIterable.withNoopClose(tasks.stream().filter(it -> isWanted(it, scan)).toList());
          case "planTasks" -> throw new UnsupportedOperationException(name + " can only be read file by file.");
          default -> narrowed(new Call(method, arguments).on(scan));
        });
  }

  /** Spark leaves a filter that selects whole partitions to the scan alone. */
  private boolean isWanted(FileScanTask task, Scan<?, ?, ?> scan) {
    var spec = whole.specs().get(task.file().specId());
    Expression filter = Projections.inclusive(spec, scan.isCaseSensitive()).project(scan.filter());
    return new Evaluator(spec.partitionType(), filter, scan.isCaseSensitive()).eval(task.file().partition());
  }
}
