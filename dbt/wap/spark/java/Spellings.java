package dbt.wap;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;

/** Makes a case-sensitive catalog ignore case, by the same rule as Spellings in core/names.py. */
final class Spellings {
  private final Map<String, String> known = new HashMap<>();

  /** Takes pairs of a dotted name and its last part as stored, all parted by tabs. */
  Spellings(String pairs) {
    String[] parts = pairs.split("\t");
    for (int i = 0; i + 1 < parts.length; i += 2) {
      known.put(parts[i], parts[i + 1]);
    }
  }

  Namespace stored(Namespace namespace) {
    String[] levels = new String[namespace.length()];
    String prefix = "";
    for (int i = 0; i < levels.length; i++) {
      levels[i] = stored(prefix, namespace.level(i));
      prefix += levels[i] + ".";
    }
    return Namespace.of(levels);
  }

  TableIdentifier stored(TableIdentifier relation) {
    Namespace namespace = stored(relation.namespace());
    return TableIdentifier.of(namespace, stored(namespace.isEmpty() ? "" : namespace + ".", relation.name()));
  }

  private String stored(String prefix, String part) {
    String lower = part.toLowerCase(Locale.ROOT);
    return known.getOrDefault(prefix + part, known.getOrDefault(prefix + lower, lower));
  }
}
