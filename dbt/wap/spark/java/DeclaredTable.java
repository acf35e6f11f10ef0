package dbt.wap;

import java.util.ArrayList;
import java.util.Arrays;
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
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Term;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Types;

/**
 * Spark's CREATE TABLE AS SELECT has no syntax for a sort order or for NOT NULL. They arrive as two
 * properties, which are applied here and not stored, so that a replace stays a single commit.
 */
public class DeclaredTable implements Catalog.TableBuilder {
  /** One line for each field: transform, column, direction and null order, parted by tabs. */
  private static final String SORT_ORDER = "wap.sort-order";

  /** One line for each column, in lower case. */
  private static final String REQUIRED = "wap.required";

  private final Catalog catalog;
  private final TableIdentifier ident;
  private final Schema schema;
  private final Map properties = new HashMap();
  private PartitionSpec spec;
  private SortOrder order;
  private String location;

  public DeclaredTable(Catalog catalog, TableIdentifier ident, Schema schema) {
    this.catalog = catalog;
    this.ident = ident;
    this.schema = schema;
  }

  public Catalog.TableBuilder withPartitionSpec(PartitionSpec spec) {
    this.spec = spec;
    return this;
  }

  public Catalog.TableBuilder withSortOrder(SortOrder order) {
    this.order = order;
    return this;
  }

  public Catalog.TableBuilder withLocation(String location) {
    this.location = location;
    return this;
  }

  public Catalog.TableBuilder withProperties(Map more) {
    if (more != null) {
      properties.putAll(more);
    }
    return this;
  }

  public Catalog.TableBuilder withProperty(String key, String value) {
    properties.put(key, value);
    return this;
  }

  public Table create() {
    return builder().create();
  }

  public Transaction createTransaction() {
    return builder().createTransaction();
  }

  public Transaction replaceTransaction() {
    return builder().replaceTransaction();
  }

  public Transaction createOrReplaceTransaction() {
    return builder().createOrReplaceTransaction();
  }

  private Catalog.TableBuilder builder() {
    Map stored = new HashMap(properties);
    String required = (String) stored.remove(REQUIRED);
    String sorting = (String) stored.remove(SORT_ORDER);
    Schema declared = required == null ? schema : require(Arrays.asList((Object[]) required.split("\n")));
    return catalog
        .buildTable(ident, declared)
        .withPartitionSpec(spec)
        .withSortOrder(sorting == null ? order : sortOrder(declared, sorting))
        .withLocation(location == null ? defaultLocation() : location)
        .withProperties(stored);
  }

  /** A JDBC branch would ignore its schema's location, where a shared catalog expects new tables. */
  private String defaultLocation() {
    SupportsNamespaces schemas = (SupportsNamespaces) catalog;
    if (!(catalog instanceof JdbcCatalog) || catalog.tableExists(ident) || !schemas.namespaceExists(ident.namespace())) {
      return null;
    }
    String folder = (String) schemas.loadNamespaceMetadata(ident.namespace()).get("location");
    return folder == null ? null : folder.replaceAll("/+$", "") + "/" + ident.name();
  }

  private Schema require(List names) {
    List fields = new ArrayList();
    for (Object column : schema.columns()) {
      Types.NestedField field = (Types.NestedField) column;
      fields.add(names.contains(field.name().toLowerCase(Locale.ROOT)) ? field.asRequired() : field);
    }
    return new Schema(fields);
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
