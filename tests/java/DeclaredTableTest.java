package dbt.wap;

import static org.junit.jupiter.api.Assertions.*;

import java.util.Map;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;

class DeclaredTableTest extends Fixture {
  @Test
  void aSortOrderAndNotNullAreAppliedAndNotStored() {
    routed(Map.of())
        .buildTable(T, SCHEMA)
        .withProperties(Map.of("wap.required", "id", "wap.sort-order", "identity\tID\tdesc\tnulls-first", "kept", "1"))
        .createOrReplaceTransaction()
        .commitTransaction();
    Table table = branch.loadTable(T);
    assertTrue(table.schema().findField("Id").isRequired());
    assertTrue(table.sortOrder().sameOrder(SortOrder.builderFor(SCHEMA).desc("Id", NullOrder.NULLS_FIRST).build()));
    assertEquals("1", table.properties().get("kept"));
    assertTrue(table.properties().keySet().stream().noneMatch(key -> key.startsWith("wap.")));
  }
}
