package dbt.wap;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.util.PropertyUtil;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;

/** What a CREATE TABLE asks for: an Iceberg table, or a name for plain files. */
record Creation(StructType schema, Transform[] partitions, Map<String, String> properties) {
  private static final String WAY_OUT =
      " To read files, write `using` with csv, json, orc, parquet or text, and give their settings as `options`.";

  /** Empty if it asks for an Iceberg table. */
  Optional<Landing> landing() {
    String location = location();
    String format = format();
    if (location == null || format == null || format.equals("iceberg")) {
      return Optional.empty();
    }
    if (!Landing.READERS.containsKey(format)) {
      throw new UnsupportedOperationException(
          "The files at %s cannot be declared as %s.".formatted(location, format) + WAY_OUT);
    }
    Map<String, String> options = options();
    options.keySet().removeIf(key -> key.equalsIgnoreCase("path") || key.equalsIgnoreCase("paths"));
    StructType columns = schema.isEmpty() ? null : CharVarcharUtils.replaceCharVarcharWithStringInSchema(schema);
    List<String> folders = Stream.of(partitions).map(Creation::column).toList();
    return Optional.of(new Landing(format, location, options, columns, folders));
  }

  /** For a statement with no query, whose Iceberg table would be empty whatever its folder holds. */
  void refuseIfAmongFiles() {
    String location = location();
    if (location != null && holdsOtherFiles(location)) {
      throw new UnsupportedOperationException(
          "Refused: this would make an empty Iceberg table at %s, which may hold other files.".formatted(location)
              + WAY_OUT + " For a new table, write `using iceberg` and choose a folder of its own.");
    }
  }

  private boolean holdsOtherFiles(String location) {
    Path folder = new Path(location);
    try {
      return Stream.of(folder.getFileSystem(SparkSession.active().sessionState().newHadoopConf()).listStatus(folder))
          .map(each -> each.getPath().getName())
          .anyMatch(name -> !Set.of("data", "metadata").contains(name) && !name.matches("[._].*"));
    } catch (FileNotFoundException absent) {
      return false;
    } catch (IOException | RuntimeException unknown) { // Iceberg may reach a store that Hadoop cannot.
      return format() == null;
    }
  }

  private String location() {
    return properties.getOrDefault("location", options().get("path"));
  }

  private Map<String, String> options() {
    Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    options.putAll(PropertyUtil.propertiesWithPrefix(properties, "option."));
    return options;
  }

  /** Null if the statement names none. Of Hive's formats, only those that need no settings are read as Spark's. */
  private String format() {
    if (properties.containsKey("provider")) {
      return properties.get("provider").toLowerCase(Locale.ROOT);
    }
    String stored = properties.getOrDefault("hive.stored-as", "").toLowerCase(Locale.ROOT);
    if (Set.of("parquet", "orc", "iceberg").contains(stored)) {
      return stored;
    }
    boolean isHive = Stream.of("hive.stored-as", "hive.serde", "hive.input-format").anyMatch(properties::containsKey);
    return isHive || !options().isEmpty() ? "a table in one of Hive's formats" : null;
  }

  private static String column(Transform partition) {
    if (!partition.name().equals("identity")) {
      throw new UnsupportedOperationException(
          "Files can be partitioned only by columns, and not by " + partition.describe() + ". Leave that out.");
    }
    return partition.references()[0].fieldNames()[0];
  }
}
