package dbt.wap;

import java.util.Optional;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.execution.datasources.v2.V2SessionCatalog;

/** Spark's own metastore, which holds tables and views that are not Iceberg's. */
final class Metastore {
  private Metastore() {}

  /** Never an Iceberg table: that would be main's version of one that the branch lacks. */
  static Optional<Table> findForeign(Identifier ident) {
    if (ident.namespace().length != 1) {
      return Optional.empty();
    }
    TableCatalog metastore = new V2SessionCatalog(SparkSession.active().sessionState().catalog());
    try {
      Table table = metastore.loadTable(ident);
      return table.properties().containsKey("metadata_location") ? Optional.empty() : Optional.of(table);
    } catch (AnalysisException absent) {
      return Optional.empty();
    }
  }
}
