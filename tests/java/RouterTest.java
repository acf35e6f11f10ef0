package dbt.wap;

import static org.junit.jupiter.api.Assertions.*;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NoSuchViewException;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RouterTest extends Fixture {
  @ParameterizedTest
  @CsvSource({
    "A.New, a.new", "sales.ORDERS, Sales.Orders", "SALES.orders.FILES, Sales.Orders.files",
    "a.Both, a.Both", "a.BOTH, a.both"
  })
  void aNameIsFoundAsStoredAndOtherwiseLowerCase(String typed, String stored) {
    Spellings spellings = new Spellings("sales\tSales\tSales.orders\tOrders\ta.Both\tBoth");
    assertEquals(name(stored), spellings.stored(name(typed)));
  }

  @Test
  void onlyAWholeUnbranchedSchemaGoesToMain() {
    branch.createNamespace(Namespace.of("raw_2"));
    Catalog catalog = routed(Map.of("wap.unbranched", "RAW"));
    catalog.buildTable(name("Raw.X"), SCHEMA).create();
    catalog.buildTable(name("raw_2.x"), SCHEMA).create();
    assertTrue(main.tableExists(name("raw.x")) && branch.tableExists(name("raw_2.x")));
    assertFalse(branch.tableExists(name("raw.x")));
    assertEquals(List.of(name("raw.x")), catalog.listTables(Namespace.of("RAW")));
    assertThrows(UnsupportedOperationException.class, () -> catalog.renameTable(T, name("raw.t")));
  }

  @Test
  void aLogGoesToMainAndTheRestOfItsSchemaDoesNot() {
    Namespace schema = Namespace.of("edr");
    branch.createNamespace(schema);
    Catalog catalog = routed(Map.of("wap.logs", "edr.runs\tedr.alerts"));
    catalog.buildTable(name("EDR.Runs"), SCHEMA).create();
    view(catalog, name("edr.alerts")).create();
    catalog.buildTable(name("edr.other"), SCHEMA).create();
    assertEquals(List.of(name("edr.runs")), main.listTables(schema));
    assertEquals(List.of(name("edr.alerts")), main.listViews(schema));
    assertEquals(List.of(name("edr.other")), branch.listTables(schema));
    assertEquals(List.of(name("edr.other"), name("edr.runs")), catalog.listTables(schema));
    assertTrue(catalog.tableExists(name("edr.runs.files")));
    assertThrows(UnsupportedOperationException.class, () -> catalog.renameTable(T, name("edr.runs")));
  }

  @Test
  void whatWasBegunBeforeTheFenceWentUpCannotCommit() {
    Catalog catalog = routed(Map.of());
    Table table = catalog.loadTable(T);
    Transaction replace = catalog.buildTable(T, SCHEMA).createOrReplaceTransaction();
    branch.createNamespace(Namespace.of("ended"));
    assertThrows(ValidationException.class, () -> append(table));
    assertThrows(ValidationException.class, replace::commitTransaction);
    assertThrows(ValidationException.class, () -> catalog.dropTable(T));
    assertThrows(ValidationException.class, () -> view(catalog, name("a.v")).create());
    assertEquals("1", catalog.loadTable(T).currentSnapshot().summary().get("total-records"));
  }

  @Test
  void icebergsOwnExceptionsComeThrough() {
    assertThrows(NoSuchTableException.class, () -> routed(Map.of()).loadTable(name("a.absent")));
  }

  @Test
  void aReadOnlyCatalogRefusesEveryMethodThatIsNotListed() {
    Router router = new Router(options(Map.of("wap.access", "read")), branch, null, new Recorder(activity));
    List<Method> methods =
        Stream.of(Catalog.class, ViewCatalog.class, SupportsNamespaces.class, Runnable.class)
            .flatMap(role -> Stream.of(role.getMethods()))
            .filter(method -> !method.getName().matches("name|(list|load|invalidate).*|.*Exists"))
            .toList();
    assertTrue(methods.stream().map(Method::getName).toList().containsAll(Set.of("dropTable", "initialize", "run")));
    for (Method method : methods) {
      Exception refusal = assertThrows(UnsupportedOperationException.class, () -> router.invoke(null, method, null));
      assertTrue(refusal.getMessage().contains("can only be read"), method.toString());
    }
    assertNotNull(router.asCatalog().loadTable(T).currentSnapshot());
  }

  @Test
  void aCatalogWithoutViewsHasNone() {
    Catalog tablesOnly = (Catalog) Proxy.newProxyInstance(
        getClass().getClassLoader(), new Class<?>[] {Catalog.class},
        (proxy, method, given) -> method.invoke(branch, given));
    Router router = new Router(options(Map.of()), tablesOnly, null, new Recorder(activity));
    ViewCatalog views = (ViewCatalog) router.asCatalog();
    assertEquals(List.of(), views.listViews(T.namespace()));
    assertFalse(views.viewExists(T) || views.dropView(T));
    assertThrows(NoSuchViewException.class, () -> views.loadView(T));
    assertThrows(UnsupportedOperationException.class, () -> views.buildView(T));
  }

  @Test
  void theBranchKeepsFilesAndMainHasItsOwnPointers() {
    Options options = options(Map.of(
        "wap.access", "write", "wap.unbranched", "raw", "io-impl", "theirs", "catalog-impl", "servers", "ref.hash", "1",
        "uri", "branch", "warehouse", "w", "wap.main.uri", "main"));
    Map<String, String> own = options.own();
    Map<String, String> direct = options.main().orElseThrow();
    assertEquals(List.of("dbt.wap.KeepFiles", "theirs", "branch"),
        Stream.of("io-impl", "wap.io-impl", "uri").map(own::get).toList());
    assertEquals(List.of("theirs", "main"), Stream.of("io-impl", "uri").map(direct::get).toList());
    assertFalse(own.containsKey("catalog-impl") || own.containsKey("ref.hash") || direct.containsKey("warehouse"));
    assertEquals(Map.of("uri", "main"), options(Map.of("uri", "main")).own().asCaseSensitiveMap());
  }
}
