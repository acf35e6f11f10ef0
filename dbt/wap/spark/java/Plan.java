package dbt.wap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InSubquery;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.OuterReference;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.runtime.AbstractFunction1;

/**
 * A query's analysed plan as JSON, which sessions/plans.py reads. Nothing is run.
 *
 * <p>Spark cannot turn an expression back into SQL. So each gets a number, and the session gets a function that
 * computes any of them: {@code f(number, its columns...)}.
 */
final class Plan {
  private static final JsonNodeFactory JSON = JsonNodeFactory.instance;
  private static final List<String> FIELDS =
      List.of(
          "projectList", "condition", "joinType", "groupingExpressions", "aggregateExpressions", "windowExpressions",
          "partitionSpec", "generator", "outer", "id", "cteId");

  private record Numbered(Expression expression, List<Long> columns) {}

  private final ArrayNode nodes = JSON.arrayNode();
  private final Map<LogicalPlan, Integer> positions = new IdentityHashMap<>();
  private final List<Numbered> numbered = new ArrayList<>();

  /** Each node comes after those that it refers to, and so the query's own comes last. */
  @SuppressWarnings({"unchecked", "rawtypes"})
  static String of(SparkSession spark, JsonNode request) {
    Plan plan = new Plan();
    plan.add(Trees.analysed(spark, request.get("query").asText()).queryExecution().analyzed());
    scala.Function1 builder =
        new AbstractFunction1<Object, Expression>() {
          @Override
          public Expression apply(Object arguments) {
            return plan.call(Trees.listOf(arguments));
          }
        };
    spark.sessionState().functionRegistry().createOrReplaceTempFunction(request.get("function").asText(), builder, "scala_udf");
    return plan.nodes.toString();
  }

  private Expression call(List<Expression> arguments) {
    Numbered called = numbered.get((Integer) ((Literal) arguments.get(0)).value());
    return Trees.replace(
        called.expression(),
        each -> each instanceof Attribute || each instanceof OuterReference,
        each -> arguments.get(1 + called.columns().indexOf(idOf(each))));
  }

  private static long idOf(Expression named) {
    return ((NamedExpression) named).exprId().id();
  }

  private int add(LogicalPlan node) {
    if (!positions.containsKey(node)) {
      ObjectNode json = JSON.objectNode().put("kind", node.getClass().getSimpleName());
      ArrayNode children = json.putArray("children");
      Trees.<LogicalPlan>items(node, "children").forEach(each -> children.add(add(each)));
      ArrayNode output = json.putArray("output");
      Trees.<Attribute>items(node, "output").forEach(it -> output.addArray().add(idOf(it)).add(it.name()).add(typeOf(it)));
      new Parts(Trees.items(node, "expressions")).describeIn(json);
      if (node instanceof DataSourceV2Relation relation) {
        Analysis.nameOf(relation).forEach(json.putArray("table")::add);
      } else if (node instanceof SubqueryAlias alias) {
        ArrayNode name = json.putArray("alias");
        Trees.<String>items(alias.identifier(), "qualifier").forEach(name::add);
        name.add(alias.identifier().name());
      } else {
        FIELDS.forEach(name -> Trees.field(node, name).ifPresent(value -> json.set(name, describe(value))));
      }
      positions.put(node, nodes.size());
      nodes.add(json);
    }
    return positions.get(node);
  }

  /** Grouping by a session window merges values that differ. */
  private static String typeOf(Expression value) {
    boolean isSession = value instanceof Attribute column && column.metadata().contains("spark.sessionWindow");
    return isSession ? "session" : value.dataType().catalogString();
  }

  private JsonNode describe(Object value) {
    if (value instanceof scala.Option<?> option) {
      return option.isEmpty() ? JSON.nullNode() : describe(option.get());
    }
    if (value instanceof scala.collection.Iterable) {
      ArrayNode items = JSON.arrayNode();
      Trees.listOf(value).forEach(each -> items.add(describe(each)));
      return items;
    }
    return value instanceof Expression expression ? describeExpression(expression) : JSON.textNode(value.toString());
  }

  private ObjectNode describeExpression(Expression given) {
    Expression value = bare(given);
    Parts parts = new Parts(List.of(value));
    ObjectNode json = JSON.objectNode().put("number", numbered.size()).put("type", typeOf(value));
    numbered.add(new Numbered(value, List.copyOf(parts.columns)));
    parts.describeIn(json);
    json.put("is_scalar", parts.isScalar && value.deterministic());
    json.put("is_column", value instanceof Attribute || value instanceof OuterReference);
    if (given instanceof NamedExpression) {
      json.put("id", idOf(given));
    }
    if (value instanceof And || value instanceof EqualTo || value instanceof EqualNullSafe) {
      json.set(value instanceof And ? "all" : "equal", describe(Trees.field(value, "children").orElseThrow()));
    } else if (value instanceof InSubquery in) {
      List<Expression> values = Trees.items(in, "values");
      List<Attribute> found = Trees.items(in.query().plan(), "output");
      ArrayNode pairs = json.putObject("in").put("subquery", add(in.query().plan())).putArray("pairs");
      for (int i = 0; i < values.size(); i++) {
        pairs.add(describeExpression(new EqualTo(values.get(i), found.get(i))));
      }
    }
    return json;
  }

  /** A view casts each column to the type that it has already. */
  private static Expression bare(Expression value) {
    if (value instanceof Alias alias) {
      return bare(alias.child());
    }
    return value instanceof Cast cast && typeOf(cast).equals(typeOf(cast.child())) ? bare(cast.child()) : value;
  }

  /** What some expressions consist of. */
  private final class Parts {
    final Set<Long> columns = new TreeSet<>();
    final Set<Integer> subqueries = new TreeSet<>();
    boolean isScalar = true; // One row is enough to compute them.
    boolean isCorrelated;

    Parts(List<Expression> expressions) {
      expressions.forEach(this::visit);
    }

    private void visit(Expression value) {
      if (value instanceof Attribute || value instanceof OuterReference) {
        columns.add(idOf(value));
      } else if (value instanceof SubqueryExpression subquery) {
        subqueries.add(add(subquery.plan()));
      }
      isCorrelated |= value instanceof OuterReference;
      isScalar &= !(value instanceof AggregateExpression || value instanceof WindowExpression || value instanceof SubqueryExpression);
      Trees.<Expression>items(value, "children").forEach(this::visit);
    }

    void describeIn(ObjectNode json) {
      columns.forEach(json.putArray("columns")::add);
      subqueries.forEach(json.putArray("subqueries")::add);
      json.put("is_correlated", isCorrelated);
    }
  }
}
