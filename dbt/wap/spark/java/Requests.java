package dbt.wap;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.apache.iceberg.IcebergBuild;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.spark.sql.SparkSession;

/**
 * What dbt asks that SQL has no words for. It describes a made-up schema, whose comment is the answer.
 * The other end is sessions/session.py.
 */
record Requests(
    SparkSession spark, Activity activity, Relayed relayed, Changes changes, Consumer<String> writeProbe,
    ToLongFunction<List<String>> lastChange) {
  /** Raise it at both ends when an answer or an option changes its meaning. A new request needs no rise. */
  static final int VERSION = 1;

  static final String ANSWER = "comment";

  private static final String MARKER_PREFIX = "__wap_";
  private static final String CHECKPOINT = "__wap_checkpoint_";
  private static final String ANALYSE = "__wap_analyse_";
  private static final String PLAN = "__wap_plan_";
  private static final String COMPARE = "__wap_compare_";
  private static final String PICK = "__wap_pick_";
  private static final String SUBSTITUTE = "__wap_substitute_";
  private static final String TELL = "__wap_tell_";
  private static final String LAST_CHANGE = "__wap_last_change_";

  /** Empty if the name is no request. */
  Optional<String> answer(String request) {
    if (request.startsWith("__wap_probe_")) {
      writeProbe.accept(request);
      return Optional.of("written");
    }
    if (request.startsWith(TELL)) {
      relayed.tell(request.substring(TELL.length()));
      return Optional.of("told");
    }
    if (request.startsWith(CHECKPOINT)) {
      checkpoint(argument(request, CHECKPOINT));
      return Optional.of("computed");
    }
    if (request.startsWith(ANALYSE)) {
      return Optional.of(Analysis.of(spark, activity, argument(request, ANALYSE)));
    }
    if (request.startsWith(PLAN)) {
      return Optional.of(Plan.of(spark, jsonArgument(request, PLAN)));
    }
    if (request.startsWith(COMPARE)) {
      return Optional.of(changes.find(jsonArgument(request, COMPARE)));
    }
    if (request.startsWith(PICK)) {
      return Optional.of(changes.pick(jsonArgument(request, PICK)));
    }
    if (request.startsWith(SUBSTITUTE)) {
      Changes.substitute(spark, jsonArgument(request, SUBSTITUTE));
      return Optional.of("true");
    }
    if (request.startsWith(LAST_CHANGE)) {
      return Optional.of(Long.toString(lastChange.applyAsLong(List.of(argument(request, LAST_CHANGE).split("\0")))));
    }
    return switch (request) {
      case "__wap_collect" -> Optional.of(relayed.collect());
      case "__wap_logs" -> Optional.of("routed");
      case "__wap_reads_files" -> Optional.of("yes");
      case "__wap_iceberg" -> Optional.of(IcebergBuild.version());
      case "__wap_scans" -> Optional.of(activity.scans.totals());
      case "__wap_activity" -> Optional.of(toJson(activity.take()));
      default -> Optional.empty();
    };
  }

  private static String argument(String request, String prefix) {
    return new String(HexFormat.of().parseHex(request.substring(prefix.length())), StandardCharsets.UTF_8);
  }

  private static JsonNode jsonArgument(String request, String prefix) {
    try {
      return new ObjectMapper().readTree(argument(request, prefix));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  /** Computes a temporary view, and makes it a view of those rows. If an executor loses them, its readers fail. */
  private static void checkpoint(String view) {
    SparkSession.active().table(view).localCheckpoint().createOrReplaceTempView(view);
  }

  /** Each connection describes its branch's marker schema, and so learns the version at no cost. */
  static Map<String, String> withVersion(String schema, Map<String, String> properties) {
    if (!schema.startsWith(MARKER_PREFIX)) {
      return properties;
    }
    Map<String, String> told = new HashMap<>(properties);
    told.put(ANSWER, "dbt-spark-wap.jar " + VERSION);
    return told;
  }

  private static String toJson(Activity.Report report) {
    ObjectNode json = JsonNodeFactory.instance.objectNode().put("version", VERSION).put("complete", report.complete());
    ArrayNode loaded = json.putArray("loaded");
    ArrayNode scanned = json.putArray("scanned");
    ArrayNode changed = json.putArray("changed");
    report.loaded().forEach(each -> addName(loaded, each.relation()).add(each.location()));
    report.scanned().forEach(each -> addName(scanned, each));
    report.changed().forEach(each -> addName(changed, each));
    return json.toString();
  }

  static ArrayNode addName(ArrayNode list, TableIdentifier relation) {
    return list.addArray().add(relation.namespace().toString()).add(relation.name());
  }
}
