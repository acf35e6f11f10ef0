package dbt.wap;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.spark.source.SparkTable;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StringType;
import scala.collection.Iterator;

/**
 * The facts of a query's analysed plan. Nothing is run, and reuse/findings.py judges them.
 * It follows every field of every node, so that no subquery escapes it, and so that it runs on Scala 2.12 too.
 */
final class Analysis {
  private final SparkSession spark;
  private final ObjectNode json = JsonNodeFactory.instance.objectNode();
  private final ArrayNode tables = json.putArray("tables");
  private final ArrayNode constants = json.putArray("constants");
  private final Set<String> classes = new TreeSet<>();
  private final Set<String> viewCatalogs = new TreeSet<>();

  private Analysis(SparkSession spark) {
    this.spark = spark;
  }

  static String of(SparkSession spark, Activity activity, String query) {
    Analysis found = new Analysis(spark);
    ZoneId zone = ZoneId.of(spark.conf().get("spark.sql.session.timeZone"), ZoneId.SHORT_IDS);
    found.json.put("day_ends_ms", LocalDate.now(zone).plusDays(1).atStartOfDay(zone).toInstant().toEpochMilli());
    ArrayNode loaded = found.json.putArray("loaded");
    Runnable analyse = () -> found.walk(Trees.analysed(spark, query).queryExecution().analyzed());
    activity.loadsOf(analyse).forEach(each -> Requests.addName(loaded, each.relation()).add(each.location()));
    found.classes.forEach(found.json.putArray("classes")::add);
    found.viewCatalogs.forEach(found.json.putArray("view_catalogs")::add);
    return found.json.toString();
  }

  private void walk(Object plan) {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    Deque<Object> waiting = new ArrayDeque<>(Collections.singleton(plan));
    while (!waiting.isEmpty()) {
      Object next = waiting.pop();
      if (next instanceof DataType || !seen.add(next)) {
        continue;
      }
      if (next instanceof TreeNode) {
        note(next);
      }
      for (Iterator<?> parts = partsOf(next); parts != null && parts.hasNext(); ) {
        Object part = parts.next();
        if (part instanceof scala.Product || part instanceof scala.collection.Iterable) {
          waiting.push(part);
        }
      }
    }
  }

  private static Iterator<?> partsOf(Object value) {
    if (value instanceof scala.collection.Iterable<?> items) {
      return items.iterator();
    }
    boolean holdsNodes = value instanceof TreeNode || value.getClass().getName().startsWith("scala.");
    return holdsNodes ? ((scala.Product) value).productIterator() : null;
  }

  private void note(Object node) {
    classes.add(node instanceof StaticInvoke call ? "static " + call.staticObject().getName() : node.getClass().getName());
    if (node instanceof DataSourceV2Relation relation) {
      noteTable(relation);
    } else if (node instanceof Cast cast && cast.child().dataType() instanceof StringType && isTime(cast.dataType())) {
      noteConstant(cast.child());
    } else if (node instanceof SubqueryAlias alias && !(alias.child() instanceof DataSourceV2Relation)) {
      Iterator<?> qualifier = partsOf(alias.identifier().productElement(1));
      String first = qualifier.hasNext() ? (String) qualifier.next() : "";
      if (spark.conf().contains("spark.sql.catalog." + first)) {
        viewCatalogs.add(first);
      }
    }
  }

  private static boolean isTime(DataType type) {
    return type.typeName().startsWith("timestamp") || type.typeName().equals("date");
  }

  /** Text that is cast to a time. Spark will work it out, and then read the clock if it says so. */
  private void noteConstant(Expression text) {
    if (text.foldable()) {
      try {
        constants.add(String.valueOf(text.eval(null)));
      } catch (Exception notYetReplaced) {
        constants.add("now");
      }
    }
  }

  /** With its catalog, if it has one. */
  static List<String> nameOf(DataSourceV2Relation relation) {
    if (relation.catalog().isEmpty() || relation.identifier().isEmpty()) {
      return List.of(relation.table().name());
    }
    List<String> name = new ArrayList<>(List.of(relation.catalog().get().name()));
    name.addAll(List.of(relation.identifier().get().namespace()));
    name.add(relation.identifier().get().name());
    return name;
  }

  private void noteTable(DataSourceV2Relation relation) {
    ObjectNode entry = tables.addObject();
    List<String> name = nameOf(relation);
    name.forEach(entry.putArray("name")::add);
    if (name.size() > 1 && relation.table() instanceof SparkTable iceberg && isReadPlainly(relation, iceberg.table())) {
      Table table = iceberg.table();
      Object snapshot = table.currentSnapshot() == null ? "" : table.currentSnapshot().snapshotId();
      entry.put("version", table.uuid() + " " + snapshot + " " + table.schema());
    }
  }

  /** Not a metadata table, a branch or a tag, nor with options, or columns that tell of its files. */
  private static boolean isReadPlainly(DataSourceV2Relation relation, Table table) {
    for (Iterator<?> columns = partsOf(relation.productElement(1)); columns.hasNext(); ) {
      if (((Attribute) columns.next()).metadata().contains("__metadata_col")) {
        return false;
      }
    }
    String name = "." + relation.identifier().get().name().toLowerCase(Locale.ROOT);
    return table instanceof BaseTable && relation.options().isEmpty() && table.name().toLowerCase(Locale.ROOT).endsWith(name);
  }
}
