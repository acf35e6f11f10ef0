package dbt.wap;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import org.apache.iceberg.spark.SparkUtil;
import org.apache.spark.sql.SparkSession;

/** Writes an empty file in the warehouse with Spark's own credentials, which lake/storage_check.py then looks for. */
record StorageProbe(String catalog, Map<String, String> options) {
  void write(String fileName) {
    try (KeepFiles files = new KeepFiles()) {
      files.setConf(SparkUtil.hadoopConfCatalogOverrides(SparkSession.active(), catalog));
      files.initialize(options);
      files.newOutputFile(options.get("warehouse") + "/" + fileName).createOrOverwrite().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
