package dbt.wap;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.Catalog.TableBuilder;
import org.apache.iceberg.spark.SparkCatalog;
import org.apache.iceberg.spark.source.SparkTable;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.NoSuchViewException;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableInfo;
import org.apache.spark.sql.connector.catalog.View;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;

/**
 * Iceberg's Spark catalog, in which a table may also stand for plain files.
 * Each way to create one comes twice: Spark 4.1 passes a TableInfo, and Spark 3.5 its parts.
 */
public abstract class LandingCatalog extends SparkCatalog {
  /** {@code catalog.wap_files.parquet.`/folder`} is for views, which put a catalog before {@code parquet.`/folder`}. */
  private static final String BY_PATH = "wap_files";

  @Override
  public Table loadTable(Identifier ident) throws NoSuchTableException {
    if (!isPath(ident)) {
      return asLanding(super.loadTable(ident));
    }
    Landing landing = new Landing(ident.namespace()[1], ident.name(), Map.of(), null, List.of());
    return new LandingTable(landing.format() + ".`" + ident.name() + "`", landing.settled(), () -> {});
  }

  @Override
  public Table loadTable(Identifier ident, String version) throws NoSuchTableException {
    return withHistory(super.loadTable(ident, version));
  }

  @Override
  public Table loadTable(Identifier ident, long timestamp) throws NoSuchTableException {
    return withHistory(super.loadTable(ident, timestamp));
  }

  @Override
  public View loadView(Identifier ident) throws NoSuchViewException {
    if (isPath(ident)) {
      throw new NoSuchViewException(ident);
    }
    return super.loadView(ident);
  }

  @Override
  public Table alterTable(Identifier ident, TableChange... changes) throws NoSuchTableException {
    if (existing(ident).orElse(null) instanceof LandingTable files) {
      throw files.readOnly();
    }
    return super.alterTable(ident, changes);
  }

  @Override
  public Table createTable(Identifier ident, TableInfo info) throws TableAlreadyExistsException {
    Table declared = declareNow(ident, new Creation(info.schema(), info.partitions(), info.properties()));
    return declared != null ? declared : super.createTable(ident, info);
  }

  @Override
  public Table createTable(Identifier ident, StructType schema, Transform[] parts, Map<String, String> properties)
      throws TableAlreadyExistsException {
    Table declared = declareNow(ident, new Creation(schema, parts, properties));
    return declared != null ? declared : super.createTable(ident, schema, parts, properties);
  }

  @Override
  public StagedTable stageCreate(Identifier ident, TableInfo info) throws TableAlreadyExistsException {
    Creation creation = new Creation(info.schema(), info.partitions(), info.properties());
    StagedTable declared = declare(ident, creation, TableBuilder::createTransaction);
    return declared != null ? declared : super.stageCreate(ident, info);
  }

  @Override
  public StagedTable stageCreate(Identifier ident, StructType schema, Transform[] parts, Map<String, String> properties)
      throws TableAlreadyExistsException {
    StagedTable declared = declare(ident, new Creation(schema, parts, properties), TableBuilder::createTransaction);
    return declared != null ? declared : super.stageCreate(ident, schema, parts, properties);
  }

  @Override
  public StagedTable stageReplace(Identifier ident, TableInfo info) throws NoSuchTableException {
    Creation creation = new Creation(info.schema(), info.partitions(), info.properties());
    StagedTable declared = redeclare(ident, creation, TableBuilder::replaceTransaction);
    return declared != null ? declared : alone(super.stageReplace(ident, info));
  }

  @Override
  public StagedTable stageReplace(Identifier ident, StructType schema, Transform[] parts, Map<String, String> properties)
      throws NoSuchTableException {
    StagedTable declared = redeclare(ident, new Creation(schema, parts, properties), TableBuilder::replaceTransaction);
    return declared != null ? declared : alone(super.stageReplace(ident, schema, parts, properties));
  }

  @Override
  public StagedTable stageCreateOrReplace(Identifier ident, TableInfo info) {
    Creation creation = new Creation(info.schema(), info.partitions(), info.properties());
    StagedTable declared = redeclare(ident, creation, TableBuilder::createOrReplaceTransaction);
    return declared != null ? declared : alone(super.stageCreateOrReplace(ident, info));
  }

  @Override
  public StagedTable stageCreateOrReplace(
      Identifier ident, StructType schema, Transform[] parts, Map<String, String> properties) {
    Creation creation = new Creation(schema, parts, properties);
    StagedTable declared = redeclare(ident, creation, TableBuilder::createOrReplaceTransaction);
    return declared != null ? declared : alone(super.stageCreateOrReplace(ident, schema, parts, properties));
  }

  /** When the newest of a table's files was written, in milliseconds. */
  long lastChange(List<String> name) {
    String[] schema = name.subList(0, name.size() - 1).toArray(String[]::new);
    try {
      return ((LandingTable) loadTable(Identifier.of(schema, name.get(schema.length)))).landing.lastChange();
    } catch (NoSuchTableException | ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  /** This and the next two return null if an Iceberg table is asked for. */
  private Table declareNow(Identifier ident, Creation creation) {
    StagedTable declared = declare(ident, creation, TableBuilder::createTransaction);
    if (declared == null) {
      creation.refuseIfAmongFiles();
    } else {
      declared.commitStagedChanges();
    }
    return declared;
  }

  private StagedTable declare(Identifier ident, Creation creation, Function<TableBuilder, Transaction> start) {
    Optional<Landing> asked = creation.landing();
    if (asked.isEmpty()) {
      return null;
    }
    return new LandingTable.Staged(name() + "." + ident, asked.get(), () -> {
      Landing landing = asked.get().settled();
      TableBuilder builder = icebergCatalog().buildTable(buildIdentifier(ident), Declaration.SCHEMA);
      builder = builder.withProperties(Declaration.properties(landing, creation.properties()));
      Declaration.commit(start.apply(builder), landing);
    });
  }

  /** A replace keeps the table's folder, its properties and its history, so it cannot change its kind. */
  private StagedTable redeclare(Identifier ident, Creation creation, Function<TableBuilder, Transaction> start) {
    StagedTable declared = declare(ident, creation, start);
    if (declared != null && existing(ident).orElse(null) instanceof SparkTable) {
      throw new UnsupportedOperationException(
          ident + " is an Iceberg table, and cannot be replaced by a name for files. Drop it first.");
    }
    return declared;
  }

  /** Refuses an Iceberg table that would inherit a declaration. */
  private static StagedTable alone(StagedTable replacement) {
    if (replacement instanceof SparkTable table && Declaration.isInheritedBy(table.table())) {
      throw new UnsupportedOperationException(
          table.name() + " stands for files, and cannot be replaced by an Iceberg table. Use another name, or drop it "
              + "first: that leaves the files as they are.");
    }
    return replacement;
  }

  private Optional<Table> existing(Identifier ident) {
    try {
      return Optional.of(asLanding(super.loadTable(ident)));
    } catch (NoSuchTableException absent) {
      return Optional.empty();
    }
  }

  /** Starting a scan of the Iceberg table is what records that it was read. */
  private static Table asLanding(Table table) {
    if (!(table instanceof SparkTable iceberg)) {
      return table;
    }
    Optional<Landing> declared = Declaration.in(iceberg.table());
    return declared.isEmpty() ? table : new LandingTable(table.name(), declared.get(), iceberg.table()::newScan);
  }

  private static Table withHistory(Table table) {
    if (asLanding(table) instanceof LandingTable files) {
      throw new UnsupportedOperationException(
          files.name() + " stands for files, which have no earlier versions. Read it without `as of`.");
    }
    return table;
  }

  private static boolean isPath(Identifier ident) {
    String[] levels = ident.namespace();
    return levels.length == 2 && levels[0].equals(BY_PATH) && Landing.READERS.containsKey(levels[1]);
  }
}
