package dbt.wap;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortDirection;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Term;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.transforms.Transforms;

/**
 * Spark's CREATE TABLE AS SELECT has no syntax for a sort order or for NOT NULL. They arrive as two
 * properties, which are applied here and not stored, so that a replace stays a single commit.
 */
final class DeclaredTable implements Catalog.TableBuilder {
  /** One line for each field: transform, column, direction and null order, parted by tabs. */
  private static final String SORT_ORDER = "wap.sort-order";

  /** One line for each column, in lower case. */
  private static final String REQUIRED = "wap.required";

  private final Catalog catalog;
  private final TableIdentifier ident;
  private final Schema schema;
  private final Map<String, String> properties = new HashMap<>();
  private PartitionSpec spec;
  private SortOrder order;
  private String location;

  DeclaredTable(Catalog catalog, TableIdentifier ident, Schema schema) {
    this.catalog = catalog;
    this.ident = ident;
    this.schema = schema;
  }

  @Override
  public Catalog.TableBuilder withPartitionSpec(PartitionSpec spec) {
    this.spec = spec;
    return this;
  }

  @Override
  public Catalog.TableBuilder withSortOrder(SortOrder order) {
    this.order = order;
    return this;
  }

  @Override
  public Catalog.TableBuilder withLocation(String location) {
    this.location = location;
    return this;
  }

  @Override
  public Catalog.TableBuilder withProperties(Map<String, String> more) {
    if (more != null) {
      properties.putAll(more);
    }
    return this;
  }

  @Override
  public Catalog.TableBuilder withProperty(String key, String value) {
    properties.put(key, value);
    return this;
  }

  @Override
  public Table create() {
    return builder().create();
  }

  @Override
  public Transaction createTransaction() {
    return builder().createTransaction();
  }

  @Override
  public Transaction replaceTransaction() {
    return builder().replaceTransaction();
  }

  @Override
  public Transaction createOrReplaceTransaction() {
    return builder().createOrReplaceTransaction();
  }

  private Catalog.TableBuilder builder() {
    Map<String, String> stored = new HashMap<>(properties);
    if (catalog instanceof JdbcCatalog || catalog instanceof BranchCatalog) {
      KeepFiles.refuseEncrypted(ident, stored);
    }
    String required = stored.remove(REQUIRED);
    String sorting = stored.remove(SORT_ORDER);
    Schema declared = required == null ? schema : require(List.of(required.split("\n")));
    return catalog
        .buildTable(ident, declared)
        .withPartitionSpec(spec)
        .withSortOrder(sorting == null ? order : sortOrder(declared, sorting))
        .withLocation(location == null ? defaultLocation() : location)
        .withProperties(stored);
  }

  /** A JDBC branch would ignore its schema's location, where a shared catalog expects new tables. */
  private String defaultLocation() {
    if (!(catalog instanceof JdbcCatalog jdbc) || jdbc.tableExists(ident) || !jdbc.namespaceExists(ident.namespace())) {
      return null;
    }
    String folder = jdbc.loadNamespaceMetadata(ident.namespace()).get("location");
    return folder == null ? null : folder.replaceAll("/+$", "") + "/" + ident.name();
  }

  private Schema require(List<String> names) {
    return new Schema(
        schema.columns().stream()
            .map(field -> names.contains(field.name().toLowerCase(Locale.ROOT)) ? field.asRequired() : field)
            .toList());
  }

  private static SortOrder sortOrder(Schema schema, String lines) {
    SortOrder.Builder builder = SortOrder.builderFor(schema).caseSensitive(false);
    for (String line : lines.split("\n")) {
      String[] part = line.split("\t");
      Term term = Expressions.transform(part[1], Transforms.fromString(part[0]));
      builder.sortBy(
          term,
          SortDirection.fromString(part[2]),
          part[3].equals("nulls-first") ? NullOrder.NULLS_FIRST : NullOrder.NULLS_LAST);
    }
    return builder.build();
  }
}
