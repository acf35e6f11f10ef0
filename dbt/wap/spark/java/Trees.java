package dbt.wap;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import scala.runtime.AbstractPartialFunction;

/** Reads and rewrites Spark's plans. Scala 2.12 and 2.13 name their sequences differently, so those go by reflection. */
final class Trees {
  private Trees() {}

  /** Spark would run a command at once. In brackets, only a query parses. */
  static Dataset<?> analysed(SparkSession spark, String query) {
    return spark.sql("(" + query + "\n)");
  }

  /** Empty if the node has no such field. */
  static Optional<Object> field(Object node, String name) {
    try {
      return Optional.ofNullable(node.getClass().getMethod(name).invoke(node));
    } catch (NoSuchMethodException absent) {
      return Optional.empty();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  static <T> List<T> items(Object node, String name) {
    return listOf(field(node, name).orElseThrow());
  }

  @SuppressWarnings("unchecked")
  static <T> List<T> listOf(Object sequence) {
    List<T> items = new ArrayList<>();
    for (scala.collection.Iterator<T> each = ((scala.collection.Iterable<T>) sequence).iterator(); each.hasNext(); ) {
      items.add(each.next());
    }
    return items;
  }

  /** It leaves subqueries alone, and does not look into what it has put in. */
  @SuppressWarnings("unchecked")
  static <T extends TreeNode<T>> T replace(T tree, Predicate<T> picks, UnaryOperator<T> replacement) {
    return tree.transformUp(
        new AbstractPartialFunction<T, T>() {
          @Override
          public boolean isDefinedAt(T node) {
            return picks.test(node);
          }

          @Override
          public T apply(T node) {
            return replacement.apply(node);
          }
        });
  }

  /** Spark 4 moved the method to another class, which is that of any frame. */
  static Dataset<?> frameLike(Dataset<?> other, SparkSession spark, LogicalPlan plan) {
    try {
      return (Dataset<?>) other.getClass().getMethod("ofRows", spark.getClass(), LogicalPlan.class).invoke(null, spark, plan);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e.getCause() == null ? e : e.getCause());
    }
  }
}
