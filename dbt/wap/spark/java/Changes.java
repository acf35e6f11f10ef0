package dbt.wap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NoSuchViewException;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * The files that a table gained and lost between snapshots, or that are to go, as tables that only this session has.
 * A file whose deletes changed counts as lost and gained. The other end is refresh/changes.py.
 */
final class Changes {
  private static final String SCHEMA = "__wap_changes";

  private final Catalog catalog;
  private final Map<String, Table> subsets = new ConcurrentHashMap<>();

  Changes(Catalog catalog) {
    this.catalog = catalog;
  }

  /** The catalog, with those tables in a schema of their own. */
  Catalog asCatalog() {
    return (Catalog) Proxy.newProxyInstance(getClass().getClassLoader(), catalog.getClass().getInterfaces(), (proxy, method, arguments) -> {
      Call call = new Call(method, arguments);
      if (call.relations().stream().noneMatch(each -> each.namespace().toString().equals(SCHEMA))) {
        return call.on(catalog);
      }
      TableIdentifier asked = call.relations().get(0);
      return switch (method.getName()) {
        case "loadTable" -> subset(asked);
        case "viewExists" -> false;
        case "loadView" -> throw new NoSuchViewException("View does not exist: %s", asked);
        default -> throw new UnsupportedOperationException(SCHEMA + " is the adapter's own schema.");
      };
    });
  }

  private Table subset(TableIdentifier asked) {
    Table found = subsets.get(asked.name());
    if (found == null) {
      throw new NoSuchTableException("Table does not exist: %s", asked);
    }
    return found;
  }

  /** Makes the two tables that the request names, and tells how many rows their files have. */
  String find(JsonNode request) {
    Table table = read(request);
    List<FileScanTask> added = new ArrayList<>();
    List<FileScanTask> removed = new ArrayList<>();
    for (JsonNode span : request.get("spans")) {
      Map<List<Object>, List<FileScanTask>> earlier = new HashMap<>();
      tasksOf(table, span.get(0)).forEach(it -> earlier.computeIfAbsent(identity(it), key -> new ArrayList<>()).add(it));
      for (FileScanTask task : tasksOf(table, span.get(1))) {
        List<FileScanTask> same = earlier.getOrDefault(identity(task), List.of());
        if (same.isEmpty()) {
          added.add(task);
        } else {
          same.remove(0); // A file that is listed twice has its rows twice.
        }
      }
      earlier.values().forEach(removed::addAll);
    }
    ObjectNode answer = JsonNodeFactory.instance.objectNode();
    Map.of("added", added, "removed", removed).forEach((role, tasks) -> {
      String name = request.get(role).asText();
      subsets.put(name, new FileSubset(table, SCHEMA + "." + name, tasks, null).asTable());
      answer.put(role, tasks.stream().mapToLong(each -> each.file().recordCount()).sum());
    });
    return answer.toString();
  }

  /** Makes a table of the files that the request lists. */
  String pick(JsonNode request) {
    Table table = read(request);
    Set<String> paths = Set.copyOf(texts(request.get("files")));
    JsonNode snapshot = request.get("snapshot");
    List<FileScanTask> tasks = tasksOf(table, snapshot).stream().filter(it -> paths.contains(it.file().location())).toList();
    Replacement replacement = new Replacement(snapshot.asLong(), tasks, request.get("stale").asLong());
    String name = request.get("label").asText();
    subsets.put(name, new FileSubset(table, SCHEMA + "." + name, tasks, replacement).asTable());
    return Integer.toString(tasks.size());
  }

  private Table read(JsonNode request) {
    Table table = catalog.loadTable(TableIdentifier.of(texts(request.get("table")).toArray(String[]::new)));
    table.newScan(); // That records it as read.
    return table;
  }

  /** To list files is no scan, and stays out of the session's figures. */
  private static List<FileScanTask> tasksOf(Table table, JsonNode snapshot) {
    List<FileScanTask> tasks = new ArrayList<>();
    if (!snapshot.isNull()) {
      Table listed = new BaseTable(((HasTableOperations) table).operations(), table.name(), report -> {});
      try (CloseableIterable<FileScanTask> planned = listed.newScan().useSnapshot(snapshot.asLong()).planFiles()) {
        planned.forEach(tasks::add);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return tasks;
  }

  private static List<Object> identity(FileScanTask task) {
    return List.of(
        task.file().location(),
        task.spec().partitionToPath(task.file().partition()),
        task.deletes().stream().map(each -> each.location() + " " + each.contentOffset()).collect(Collectors.toSet()));
  }

  /** Makes a temporary view of a query, in which some tables have given way to those of their new files. */
  static void substitute(SparkSession spark, JsonNode request) {
    Map<List<String>, String> subsets = new HashMap<>();
    request.get("tables").forEach(pair -> subsets.put(texts(pair.get(0)), pair.get(1).asText()));
    Dataset<?> frame = Trees.analysed(spark, request.get("query").asText());
    LogicalPlan plan =
        Trees.replace(
            frame.queryExecution().analyzed(),
            node -> node instanceof DataSourceV2Relation table && subsets.containsKey(Analysis.nameOf(table)),
            node -> reading((DataSourceV2Relation) node, subsets.get(Analysis.nameOf((DataSourceV2Relation) node))));
    Trees.frameLike(frame, spark, plan).createOrReplaceTempView(request.get("view").asText());
  }

  /** The name has to change too, as Spark loads a view's tables again. */
  private static LogicalPlan reading(DataSourceV2Relation relation, String subset) {
    Identifier name = Identifier.of(new String[] {SCHEMA}, subset);
    Object[] fields = new Object[relation.productArity()];
    for (int i = 0; i < fields.length; i++) {
      Object field = relation.productElement(i);
      fields[i] = relation.identifier().equals(field) ? scala.Option.apply(name) : field;
    }
    try {
      fields[0] = ((TableCatalog) relation.catalog().get()).loadTable(name);
    } catch (AnalysisException e) {
      throw new IllegalStateException(e);
    }
    return relation.makeCopy(fields);
  }

  private static List<String> texts(JsonNode array) {
    List<String> texts = new ArrayList<>();
    array.forEach(each -> texts.add(each.asText()));
    return texts;
  }
}
