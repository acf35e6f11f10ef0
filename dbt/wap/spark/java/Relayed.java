package dbt.wap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * One session's copy of a branch's pointers. dbt tells it what has changed before each statement, and collects its
 * commits afterwards. A commit that is never collected has no effect. The other end is lake/relay.py.
 */
final class Relayed {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** A table has a lender, and a view has its metadata as a document. */
  record Entry(String location, Lender lender, String document) {
    boolean isView() {
      return document != null;
    }
  }

  /** The table of the server that gives access to a folder. Its name may change, and the folder does not. */
  record Lender(String schema, String table, String folder) implements Serializable {
    TableIdentifier name() {
      return TableIdentifier.of(namespace(schema), table);
    }
  }

  private final Map<TableIdentifier, Entry> relations = new HashMap<>();
  private final Map<Namespace, Map<String, String>> schemas = new HashMap<>();
  private final Map<TableIdentifier, Entry> changedRelations = new HashMap<>(); // Null for one that was dropped.
  private final Map<Namespace, Map<String, String>> changedSchemas = new HashMap<>();
  private final Map<TableIdentifier, TableIdentifier> spares = new HashMap<>();
  private final List<Lender> made = new ArrayList<>();
  private boolean isTold;

  private static Namespace namespace(String dotted) {
    return Namespace.of(dotted.split("\\."));
  }

  private static TableIdentifier name(JsonNode pair) {
    return TableIdentifier.of(namespace(pair.get(0).asText()), pair.get(1).asText());
  }

  private <K, V> Map<K, V> merged(Map<K, V> told, Map<K, V> changed) {
    requireTold();
    Map<K, V> all = new HashMap<>(told);
    all.putAll(changed);
    all.values().removeIf(Objects::isNull);
    return all;
  }

  private void requireTold() {
    if (!isTold) {
      throw new IllegalStateException("This Spark session is not dbt's own, so it does not know the branch.");
    }
  }

  synchronized Map<TableIdentifier, Entry> relations() {
    return merged(relations, changedRelations);
  }

  synchronized Map<Namespace, Map<String, String>> schemas() {
    return merged(schemas, changedSchemas);
  }

  synchronized Entry get(TableIdentifier name) {
    requireTold();
    return changedRelations.getOrDefault(name, relations.get(name));
  }

  /** False if the name no longer points at {@code expected}. */
  synchronized boolean swap(TableIdentifier name, String expected, Entry entry) {
    Entry now = get(name);
    if (!Objects.equals(now == null ? null : now.location(), expected)) {
      return false;
    }
    changedRelations.put(name, entry);
    return true;
  }

  synchronized void setSchema(Namespace schema, Map<String, String> properties) {
    changedSchemas.put(schema, properties);
  }

  /** A placeholder that an earlier command made for this name, and that this branch does not use. Or null. */
  synchronized TableIdentifier takeSpare(TableIdentifier name) {
    return spares.remove(name);
  }

  synchronized void notePlaceholder(Lender placeholder) {
    made.add(placeholder);
  }

  synchronized void tell(String hex) {
    JsonNode news;
    try (GZIPInputStream text = new GZIPInputStream(new ByteArrayInputStream(HexFormat.of().parseHex(hex)))) {
      news = JSON.readTree(text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    for (JsonNode each : news.get("relations")) {
      JsonNode by = each.get("lender");
      Lender lender = by == null ? null : new Lender(by.get(0).asText(), by.get(1).asText(), by.get(2).asText());
      Entry entry = new Entry(each.path("location").textValue(), lender, each.path("document").textValue());
      relations.compute(name(each.get("name")), (name, old) -> entry.location() == null ? null : entry);
    }
    for (JsonNode each : news.get("schemas")) {
      @SuppressWarnings("unchecked")
      Map<String, String> properties = JSON.convertValue(each.get(1), Map.class);
      schemas.compute(namespace(each.get(0).asText()), (name, old) -> properties);
    }
    for (JsonNode each : news.get("spares")) {
      spares.compute(name(each.get(0)), (name, old) -> each.get(1).isNull() ? null : name(each.get(1)));
    }
    isTold = true;
  }

  /** What this session has committed since it was last asked. From here on it counts as told. */
  synchronized String collect() {
    requireTold();
    ObjectNode json = JSON.createObjectNode();
    ArrayNode listed = json.putArray("relations");
    changedRelations.forEach((name, entry) -> {
      ObjectNode item = listed.addObject();
      item.putArray("name").add(name.namespace().toString()).add(name.name());
      if (entry != null) {
        item.put("location", entry.location()).put("document", entry.document());
      }
      relations.compute(name, (same, old) -> entry);
    });
    ObjectNode properties = json.putObject("schemas");
    changedSchemas.forEach((schema, values) -> {
      properties.set(schema.toString(), JSON.valueToTree(values));
      schemas.compute(schema, (same, old) -> values);
    });
    ArrayNode placeholders = json.putArray("placeholders");
    made.forEach(each -> placeholders.addArray().add(each.schema()).add(each.table()).add(each.folder()));
    changedRelations.clear();
    changedSchemas.clear();
    made.clear();
    return json.toString();
  }
}
