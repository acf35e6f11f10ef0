package dbt.wap;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.util.PropertyUtil;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The catalog's {@code wap.*} options. They are public: users have them in the settings of other Spark jobs. */
record Options(CaseInsensitiveStringMap given) {
  /** "write" on a branch, "read" where nothing may change, and absent where main is written directly. */
  static final String ACCESS = "wap.access";

  /** The file IO that {@link KeepFiles} stands in front of. */
  static final String FILE_IO = "wap.io-impl";

  private static final String SPELLINGS = "wap.spellings";
  private static final String UNBRANCHED = "wap.unbranched";
  private static final String LOGS = "wap.logs";
  private static final String FENCE = "wap.fence";
  private static final String LENT = "wap.lent";
  private static final String RENAMES = "wap.renames";
  private static final String RELAY = "wap.relay";
  private static final String MAIN_PREFIX = "wap.main.";

  boolean isWritable() {
    return !"read".equals(given.get(ACCESS));
  }

  /** Whether main is a REST catalog that owns the storage. */
  boolean isLent() {
    return given.containsKey(LENT);
  }

  /** What tells this state database's placeholders from others. */
  String mark() {
    return given.get(LENT);
  }

  boolean serverRenames() {
    return given.getBoolean(RENAMES, true);
  }

  /** The branch's marker schema if dbt relays its pointers, and otherwise null. */
  String relay() {
    return given.get(RELAY);
  }

  /** It has none of the options that change from one command to the next. */
  LendingServer server(String name) {
    Map<String, String> options = relay() == null ? shared() : forMain();
    options.keySet().removeIf(key -> key.startsWith("wap."));
    return new LendingServer(name.replaceFirst("__main$", ""), options);
  }

  /** Runs before each commit. {@link KeepFiles} alone would not do, as a REST server may choose another file IO. */
  Runnable fence(Catalog branch) {
    if (isWritable()) {
      return new Fence(branch, given.get(FENCE));
    }
    return () -> {
      throw KeepFiles.readOnly();
    };
  }

  Spellings spellings() {
    return new Spellings(given.getOrDefault(SPELLINGS, ""));
  }

  Predicate<String> unbranchedSchemas() {
    String pattern = given.get(UNBRANCHED);
    return pattern == null ? schema -> false : Pattern.compile(pattern, Pattern.CASE_INSENSITIVE).asMatchPredicate();
  }

  /** The relations that are written straight to main though their schemas are branched, in lower case. */
  Set<String> logs() {
    return given.containsKey(LOGS) ? Set.of(given.get(LOGS).split("\t")) : Set.of();
  }

  /** The options of the Iceberg catalog that holds the session's own pointers. */
  CaseInsensitiveStringMap own() {
    Map<String, String> own = shared();
    if (given.containsKey(ACCESS)) {
      if (given.containsKey("io-impl")) {
        own.put(FILE_IO, given.get("io-impl"));
      }
      own.put("io-impl", KeepFiles.class.getName());
    }
    return new CaseInsensitiveStringMap(own);
  }

  /** The options of main's catalog, which is needed only for unbranched schemas and logs. */
  Optional<CaseInsensitiveStringMap> main() {
    if (!given.containsKey(UNBRANCHED) && !given.containsKey(LOGS)) {
      return Optional.empty();
    }
    return Optional.of(new CaseInsensitiveStringMap(forMain()));
  }

  private Map<String, String> forMain() {
    Map<String, String> main = shared();
    main.remove("warehouse");
    main.putAll(PropertyUtil.propertiesWithPrefix(shared(), MAIN_PREFIX));
    return main;
  }

  /** A server may have its own settings for this name. They stay, but for those that choose the pointers. */
  private Map<String, String> shared() {
    Map<String, String> shared = new HashMap<>(given.asCaseSensitiveMap());
    shared.remove("catalog-impl");
    shared.remove("ref.hash");
    return shared;
  }
}
