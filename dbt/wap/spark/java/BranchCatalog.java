package dbt.wap;

import dbt.wap.Relayed.Entry;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.iceberg.BaseTransaction;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.Transactions;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NamespaceNotEmptyException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NoSuchViewException;
import org.apache.iceberg.view.BaseMetastoreViewCatalog;
import org.apache.iceberg.view.ViewOperations;

/** A branch of a REST catalog that owns the storage. Its pointers come from dbt, and access to files from the server. */
final class BranchCatalog extends BaseMetastoreViewCatalog implements SupportsNamespaces {
  /** A schema exists by having a property, as in the JDBC catalog where dbt keeps the branch. */
  private static final Map<String, String> EXISTS = Map.of("exists", "true");

  private static final String UNPLACED = "wap-unplaced:/relation";

  private final String name;
  private final Relayed pointers;
  private final LendingServer server;
  private final Placeholders placeholders;
  private final Options options;

  BranchCatalog(String name, Relayed pointers, LendingServer server, Options options) {
    this.name = name;
    this.pointers = pointers;
    this.server = server;
    this.placeholders = new Placeholders(server, pointers, options);
    this.options = options;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  protected Map<String, String> properties() {
    return server.options();
  }

  @Override
  protected TableOperations newTableOps(TableIdentifier table) {
    return new BranchTable(table, pointers, server, options.isWritable(), null);
  }

  @Override
  protected ViewOperations newViewOps(TableIdentifier view) {
    return new BranchView(view, pointers);
  }

  /** The server chooses, for a table when its placeholder is made, and for a view at the publish. */
  @Override
  protected String defaultWarehouseLocation(TableIdentifier relation) {
    return UNPLACED;
  }

  @Override
  public TableBuilder buildTable(TableIdentifier table, Schema schema) {
    return new BaseMetastoreViewCatalogTableBuilder(table, schema) {
      @Override
      public Table create() {
        createTransaction().commitTransaction();
        return loadTable(table);
      }

      @Override
      public Transaction createTransaction() {
        if (viewExists(table)) {
          throw new AlreadyExistsException("View with same name already exists: %s", table);
        }
        TableMetadata declared = ((BaseTransaction) super.createTransaction()).currentMetadata();
        String location = declared.location().equals(UNPLACED) ? null : declared.location();
        Placeholders.Placed placed = placeholders.place(table, declared, location, propertiesOf(table.namespace()));
        TableOperations operations = new BranchTable(table, pointers, server, true, placed.lender());
        return Transactions.createTableTransaction(table.toString(), operations, placed.metadata(), metricsReporter());
      }

      @Override
      public Transaction createOrReplaceTransaction() {
        return tableExists(table) ? super.createOrReplaceTransaction() : createTransaction();
      }
    };
  }

  @Override
  public Table registerTable(TableIdentifier table, String file) {
    throw new UnsupportedOperationException(
        "This catalog lends access only to its own tables, so none can be registered on a branch. Do it on main.");
  }

  private boolean has(TableIdentifier relation, boolean isView) {
    Entry entry = pointers.get(relation);
    return entry != null && entry.isView() == isView;
  }

  private List<TableIdentifier> list(Namespace schema, boolean isView) {
    loadNamespaceMetadata(schema);
    return pointers.relations().keySet().stream().filter(it -> it.namespace().equals(schema) && has(it, isView)).toList();
  }

  private boolean drop(TableIdentifier relation, boolean isView) {
    return has(relation, isView) && pointers.swap(relation, pointers.get(relation).location(), null);
  }

  private void rename(TableIdentifier from, TableIdentifier to) {
    loadNamespaceMetadata(to.namespace());
    Entry entry = pointers.get(from);
    if (!pointers.swap(to, null, entry)) {
      throw new AlreadyExistsException("Cannot rename %s to %s, which already exists", from, to);
    }
    pointers.swap(from, entry.location(), null);
  }

  @Override
  public boolean tableExists(TableIdentifier table) {
    return has(table, false);
  }

  @Override
  public List<TableIdentifier> listTables(Namespace schema) {
    return list(schema, false);
  }

  @Override
  public boolean dropTable(TableIdentifier table, boolean purge) {
    return drop(table, false);
  }

  @Override
  public void renameTable(TableIdentifier from, TableIdentifier to) {
    if (!has(from, false)) {
      throw new NoSuchTableException("Table does not exist: %s", from);
    }
    rename(from, to);
  }

  @Override
  public List<TableIdentifier> listViews(Namespace schema) {
    return list(schema, true);
  }

  @Override
  public boolean dropView(TableIdentifier view) {
    return drop(view, true);
  }

  @Override
  public void renameView(TableIdentifier from, TableIdentifier to) {
    if (!has(from, true)) {
      throw new NoSuchViewException("View does not exist: %s", from);
    }
    rename(from, to);
  }

  /** Those that have properties or relations, and not the ones that only lead to them. */
  private Stream<Namespace> occupied() {
    Stream<Namespace> homes = pointers.relations().keySet().stream().map(TableIdentifier::namespace);
    return Stream.concat(pointers.schemas().keySet().stream(), homes);
  }

  private static boolean isWithin(Namespace schema, Namespace parent) {
    int depth = parent.length();
    return schema.length() >= depth && Arrays.equals(schema.levels(), 0, depth, parent.levels(), 0, depth);
  }

  @Override
  public boolean namespaceExists(Namespace schema) {
    return schema.toString().equals(options.relay()) || occupied().anyMatch(each -> isWithin(each, schema));
  }

  @Override
  public List<Namespace> listNamespaces(Namespace parent) {
    if (!parent.isEmpty()) {
      loadNamespaceMetadata(parent);
    }
    return occupied()
        .filter(each -> each.length() > parent.length() && isWithin(each, parent))
        .map(each -> Namespace.of(Arrays.copyOf(each.levels(), parent.length() + 1)))
        .distinct()
        .toList();
  }

  @Override
  public Map<String, String> loadNamespaceMetadata(Namespace schema) {
    if (!namespaceExists(schema)) {
      throw new NoSuchNamespaceException("Namespace does not exist: %s", schema);
    }
    return propertiesOf(schema);
  }

  private Map<String, String> propertiesOf(Namespace schema) {
    Map<String, String> properties = new HashMap<>(pointers.schemas().getOrDefault(schema, Map.of()));
    properties.keySet().removeAll(EXISTS.keySet());
    return properties;
  }

  @Override
  public void createNamespace(Namespace schema, Map<String, String> properties) {
    if (namespaceExists(schema)) {
      throw new AlreadyExistsException("Namespace already exists: %s", schema);
    }
    store(schema, new HashMap<>(properties));
  }

  @Override
  public boolean dropNamespace(Namespace schema) {
    if (!namespaceExists(schema)) {
      return false;
    }
    if (!list(schema, false).isEmpty() || !list(schema, true).isEmpty() || !listNamespaces(schema).isEmpty()) {
      throw new NamespaceNotEmptyException("Namespace %s is not empty.", schema);
    }
    pointers.setSchema(schema, null);
    return true;
  }

  @Override
  public boolean setProperties(Namespace schema, Map<String, String> given) {
    return alter(schema, properties -> properties.putAll(given));
  }

  @Override
  public boolean removeProperties(Namespace schema, Set<String> keys) {
    return alter(schema, properties -> properties.keySet().removeAll(keys));
  }

  private boolean alter(Namespace schema, Consumer<Map<String, String>> change) {
    Map<String, String> properties = loadNamespaceMetadata(schema);
    change.accept(properties);
    store(schema, properties);
    return true;
  }

  private void store(Namespace schema, Map<String, String> properties) {
    properties.putAll(EXISTS);
    pointers.setSchema(schema, properties);
  }
}
