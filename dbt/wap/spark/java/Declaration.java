package dbt.wap;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.types.Types;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * Keeps a {@link Landing} in a property of an Iceberg table in the warehouse, which any catalog can branch and publish.
 * An engine that does not know the property must not take that table for an empty one. So it has none of the real
 * columns, and its files are notes that no reader of Parquet accepts. The other reader is iceberg/metadata.py.
 */
final class Declaration {
  private static final String PROPERTY = "wap.files";
  private static final String COLUMN = "readable_only_through_dbt_spark_wap";
  private static final ObjectMapper JSON = new ObjectMapper();

  static final Schema SCHEMA = new Schema(Types.NestedField.optional(1, COLUMN, Types.StringType.get()));

  private Declaration() {}

  static Optional<Landing> in(Table table) {
    String stored = table.properties().get(PROPERTY);
    if (stored == null || table.schema().findField(COLUMN) == null) {
      return Optional.empty();
    }
    try {
      JsonNode json = JSON.readTree(stored);
      return Optional.of(
          new Landing(
              json.get("format").asText(),
              json.get("location").asText(),
              JSON.convertValue(json.get("options"), new TypeReference<Map<String, String>>() {}),
              (StructType) DataType.fromJson(json.get("schema").toString()),
              JSON.convertValue(json.get("partitions"), new TypeReference<List<String>>() {})));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static boolean isInheritedBy(Table replacement) {
    return replacement.properties().containsKey(PROPERTY);
  }

  /** Of the statement's own properties, any other might send Iceberg's files to the landing folder. */
  static Map<String, String> properties(Landing landing, Map<String, String> given) {
    Map<String, String> properties = new HashMap<>(given);
    properties.keySet().retainAll(List.of("comment", "owner"));
    properties.put("format-version", "2");
    try {
      Map<String, Object> json =
          Map.of(
              "format", landing.format(),
              "location", landing.location(),
              "options", landing.options(),
              "schema", JSON.readTree(landing.schema().json()),
              "partitions", landing.partitions());
      properties.put(PROPERTY, JSON.writeValueAsString(json));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return properties;
  }

  /** The delete file keeps an engine from answering {@code count(*)} from the manifest. */
  static void commit(Transaction creation, Landing landing) {
    Table table = creation.table();
    byte[] note =
        "This table stands for the %s files at %s. Read it through dbt.wap.WapCatalog, or read those files.\n"
            .formatted(landing.format(), landing.location())
            .getBytes(StandardCharsets.UTF_8);
    creation
        .newRowDelta()
        .addRows(
            DataFiles.builder(table.spec())
                .withPath(write(table, note))
                .withFormat(FileFormat.PARQUET)
                .withFileSizeInBytes(note.length)
                .withRecordCount(1)
                .build())
        .addDeletes(
            FileMetadata.deleteFileBuilder(table.spec())
                .ofPositionDeletes()
                .withPath(write(table, note))
                .withFormat(FileFormat.PARQUET)
                .withFileSizeInBytes(note.length)
                .withRecordCount(1)
                .build())
        .commit();
    creation.commitTransaction();
  }

  private static String write(Table table, byte[] note) {
    String path = table.locationProvider().newDataLocation(COLUMN + "-" + UUID.randomUUID() + ".txt");
    try (OutputStream file = table.io().newOutputFile(path).create()) {
      file.write(note);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return path;
  }
}
