package dbt.wap;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.fs.FileStatus;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.execution.datasources.v2.FileDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.FileTable;
import org.apache.spark.sql.execution.datasources.v2.csv.CSVDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.json.JsonDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.orc.OrcDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.text.TextDataSourceV2;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Plain files that someone else delivers, and how to read them. {@code schema} is null if it is to be inferred. */
record Landing(
    String format, String location, Map<String, String> options, StructType schema, List<String> partitions) {

  /** As in core/files.py. */
  static final Map<String, Supplier<FileDataSourceV2>> READERS =
      Map.of(
          "csv", CSVDataSourceV2::new,
          "json", JsonDataSourceV2::new,
          "orc", OrcDataSourceV2::new,
          "parquet", ParquetDataSourceV2::new,
          "text", TextDataSourceV2::new);

  private static final String ALLOW_EMPTY = "allow_empty";

  /** With the columns that Spark would give a table of these files: partitions come last, declared or found. */
  Landing settled() {
    FileTable files = reader();
    if (hasFiles(files)) {
      return new Landing(format, location, options, checked(files).schema().asNullable(), partitions);
    }
    if (schema == null) {
      throw new IllegalArgumentException(
          "There are no %s files at %s to take columns from. Check the location, or declare the columns."
              .formatted(format, location));
    }
    StructType ordered = new StructType();
    for (String name : schema.fieldNames()) {
      ordered = partitions.contains(name) ? ordered : ordered.add(schema.apply(name));
    }
    for (String name : partitions) {
      ordered = ordered.add(schema.apply(name));
    }
    return new Landing(format, location, options, ordered.asNullable(), partitions);
  }

  /** Spark's reader of the files that are there now. */
  FileTable open() {
    FileTable files = reader();
    if (hasFiles(files)) {
      return checked(files);
    }
    if (new CaseInsensitiveStringMap(options).getBoolean(ALLOW_EMPTY, false)) {
      return files; // If the folder itself is missing, reading fails all the same.
    }
    throw new IllegalStateException(
        "There are no %s files at %s. Check the location, and that they have been delivered.".formatted(format, location)
            + " If the folder exists and may be empty, declare it with the option " + ALLOW_EMPTY + " = 'true'.");
  }

  /** When the newest file was written, in milliseconds. 0 if there is none. */
  long lastChange() throws ReflectiveOperationException {
    Object index = open().fileIndex();
    // The type that this returns differs between the Scala of Spark 3.5 and that of Spark 4.
    scala.collection.Iterable<?> listed = (scala.collection.Iterable<?>) index.getClass().getMethod("allFiles").invoke(index);
    long newest = 0;
    for (scala.collection.Iterator<?> each = listed.iterator(); each.hasNext(); ) {
      newest = Math.max(newest, ((FileStatus) each.next()).getModificationTime());
    }
    return newest;
  }

  private FileTable reader() {
    Map<String, String> all = new HashMap<>(options);
    all.put("path", location);
    CaseInsensitiveStringMap settings = new CaseInsensitiveStringMap(all);
    FileDataSourceV2 source = READERS.get(format).get();
    return (FileTable) (schema == null ? source.getTable(settings) : source.getTable(settings, schema));
  }

  private static boolean hasFiles(FileTable files) {
    try {
      return files.fileIndex().inputFiles().length > 0;
    } catch (Exception failure) {
      if (failure instanceof SparkThrowable spark && "PATH_NOT_FOUND".equals(spark.getErrorClass())) {
        return false;
      }
      throw failure;
    }
  }

  /** Spark would look in the files for a partition column that no folder names, and fill it with nulls. */
  private FileTable checked(FileTable files) {
    List<String> found = List.of(files.fileIndex().partitionSchema().fieldNames());
    for (String name : partitions) {
      if (found.stream().noneMatch(name::equalsIgnoreCase)) {
        throw new IllegalStateException(
            "The files at %s are declared as partitioned by %s, but are not in folders named %s=VALUE."
                    .formatted(location, name, name)
                + " Move them, or declare them without that partition.");
      }
    }
    return files;
  }
}
