package dbt.wap;

import dbt.wap.Relayed.Lender;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.BadRequestException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;

/** Gets a folder for a new table, by making an empty table on the server. See catalogs/rest/lending.py. */
record Placeholders(LendingServer server, Relayed pointers, Options options) {
  private static final String PROPERTY = "wap.placeholder";
  private static final Schema SCHEMA =
      new Schema(Types.NestedField.optional(1, "not_published_yet", Types.StringType.get()));
  private static final int LONGEST_STEM = 200;
  private static final AtomicLong LAST_MS = new AtomicLong();

  /** The table as it was declared, but as the next version of its placeholder. */
  record Placed(Lender lender, TableMetadata metadata) {}

  Placed place(TableIdentifier table, TableMetadata declared, String location, Map<String, String> schemaProperties) {
    TableIdentifier name = pointers.takeSpare(table);
    Table holder = name == null ? null : usableSpare(name, declared, location);
    if (holder == null) {
      name = options.serverRenames() ? hiddenName(table) : table;
      try {
        holder = create(name, declared, location, schemaProperties);
      } catch (AlreadyExistsException taken) { // Under its own name: a placeholder, or a table that the branch dropped.
        holder = server.catalog().loadTable(name);
      } catch (ForbiddenException refusal) {
        throw new ForbiddenException(
            "This login lacks the right to create tables in %s. %s", table.namespace(), refusal.getMessage());
      }
    }
    Lender lender = new Lender(name.namespace().toString(), name.name(), holder.location());
    Loan.keep(server, lender, holder);
    if (holder.properties().containsKey(PROPERTY)) {
      pointers.notePlaceholder(lender);
    }
    // Read anew, it has no file of its own, so the new table's log does not lead to the server's.
    TableMetadata empty = TableMetadataParser.fromJson(TableMetadataParser.toJson(metadataOf(holder)));
    TableMetadata filled =
        empty.buildReplacement(
            declared.schema(), declared.spec(), declared.sortOrder(), empty.location(), declared.properties());
    TableMetadata.Builder builder = TableMetadata.buildFrom(filled).removeProperties(Set.of(PROPERTY));
    int format = Math.max(declared.formatVersion(), empty.formatVersion());
    return new Placed(lender, builder.upgradeFormatVersion(format).build());
  }

  private static TableMetadata metadataOf(Table table) {
    return ((HasTableOperations) table).operations().current();
  }

  private Table usableSpare(TableIdentifier name, TableMetadata declared, String location) {
    try {
      Table spare = server.catalog().loadTable(name);
      boolean isEmpty = spare.properties().containsKey(PROPERTY) && spare.currentSnapshot() == null;
      boolean fits = metadataOf(spare).formatVersion() == declared.formatVersion();
      return isEmpty && fits && (location == null || location.equals(spare.location())) ? spare : null;
    } catch (NoSuchTableException gone) {
      return null;
    }
  }

  /** As in catalogs/rest/hidden_names.py. */
  private TableIdentifier hiddenName(TableIdentifier table) {
    long now = LAST_MS.updateAndGet(last -> Math.max(last + 1, System.currentTimeMillis()));
    String stem = table.name().substring(0, Math.min(table.name().length(), LONGEST_STEM));
    return TableIdentifier.of(table.namespace(), "%s__wap_new_%s%011x".formatted(stem, options.mark(), now));
  }

  private Table create(TableIdentifier name, TableMetadata declared, String location, Map<String, String> home) {
    RESTCatalog catalog = server.catalog();
    ensure(name.namespace(), home);
    Map<String, String> properties =
        Map.of(PROPERTY, options.mark(), "format-version", Integer.toString(declared.formatVersion()));
    try {
      return catalog.buildTable(name, SCHEMA).withLocation(location).withProperties(properties).create();
    } catch (BadRequestException | IllegalArgumentException refusal) { // Glue has to be told where.
      Map<String, String> schema = catalog.loadNamespaceMetadata(name.namespace());
      String folder = schema.getOrDefault("location", schema.get("locationUri"));
      if (location != null || folder == null) {
        throw refusal;
      }
      String own = folder.replaceAll("/+$", "") + "/" + name.name();
      return catalog.buildTable(name, SCHEMA).withLocation(own).withProperties(properties).create();
    }
  }

  private void ensure(Namespace schema, Map<String, String> properties) {
    try {
      if (schema.isEmpty() || server.catalog().namespaceExists(schema)) {
        return;
      }
    } catch (ForbiddenException unknown) { // To look at a schema is a right of its own.
      return;
    }
    ensure(Namespace.of(Arrays.copyOf(schema.levels(), schema.length() - 1)), Map.of());
    try {
      server.catalog().createNamespace(schema, properties);
    } catch (RuntimeException failure) {
      if (!server.catalog().namespaceExists(schema)) { // Otherwise another thread was first.
        throw failure;
      }
    }
  }
}
