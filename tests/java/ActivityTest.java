package dbt.wap;

import static org.junit.jupiter.api.Assertions.*;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.util.SerializationUtil;
import org.apache.iceberg.view.View;
import org.junit.jupiter.api.Test;

class ActivityTest extends Fixture {
  private static final Set<TableIdentifier> NONE = Set.of();
  private static final TableIdentifier OTHER = name("a.other");

  private final Catalog catalog = routed(Map.of());

  private void assertTaken(Set<TableIdentifier> scanned, Set<TableIdentifier> changed) {
    Activity.Report report = activity.take();
    assertTrue(report.complete());
    assertEquals(scanned, report.scanned(), "scanned");
    assertEquals(changed, report.changed(), "changed");
  }

  private Activity.Version present() {
    return new Activity.Version(T, TableUtil.metadataFileLocation(branch.loadTable(T)));
  }

  @Test
  void aLoadIsNoScanAndIsToldOnce() {
    catalog.loadTable(name("A.T"));
    assertEquals(new Activity.Report(true, Set.of(present()), NONE, NONE), activity.take());
    assertEquals(new Activity.Report(true, Set.of(), NONE, NONE), activity.take());
  }

  @Test
  void aTableThatIsKeptTellsTheVersionThatItLaterScans() throws IOException {
    Table kept = catalog.loadTable(T);
    activity.take();
    append(branch.loadTable(T));
    kept.refresh();
    try (var files = kept.newBatchScan().planFiles()) {
      files.forEach(file -> {});
    }
    assertEquals(new Activity.Report(true, Set.of(present()), Set.of(T), NONE), activity.take());
    assertEquals("2 20", activity.scans.totals());
  }

  @Test
  void aMetadataTableCountsAsItsBase() {
    catalog.loadTable(name("a.T.Snapshots"));
    assertEquals(new Activity.Report(true, Set.of(present()), Set.of(T), NONE), activity.take());
  }

  @Test
  void whileSparkHasACacheWhateverIsLoadedAndNotChangedMayHaveBeenRead() {
    sparkHasCache = true;
    append(branch.createTable(OTHER, SCHEMA));
    catalog.loadTable(T);
    append(catalog.loadTable(OTHER));
    assertTaken(Set.of(T), Set.of(OTHER));
  }

  @Test
  void aDraftCountsOnceItIsCommitted() {
    Transaction replacement = catalog.buildTable(T, SCHEMA).withProperty("k", "v").replaceTransaction();
    append(replacement.table());
    assertTaken(NONE, NONE);
    replacement.commitTransaction();
    assertTaken(NONE, Set.of(T));
  }

  @Test
  void aViewIsCreatedReadAlteredAndRenamed() {
    view(catalog, OTHER).create();
    assertTaken(NONE, Set.of(OTHER));
    View view = ((ViewCatalog) catalog).loadView(OTHER);
    assertTaken(NONE, NONE);
    view.sqlFor("spark");
    assertTaken(Set.of(OTHER), NONE);
    view.updateProperties().set("k", "v").commit();
    assertTaken(NONE, Set.of(OTHER));
    ((ViewCatalog) catalog).renameView(OTHER, name("a.New"));
    assertTaken(NONE, Set.of(OTHER, name("a.new")));
  }

  @Test
  void whatChangedNothingIsNoChange() {
    assertFalse(catalog.dropTable(OTHER));
    assertThrows(AlreadyExistsException.class, () -> catalog.buildTable(T, SCHEMA).create());
    TableOperations operations = ((BaseTable) catalog.loadTable(T)).operations();
    operations.commit(operations.current(), operations.current());
    assertThrows(CommitFailedException.class, () -> activity.commit(T, () -> {
      throw new CommitFailedException("Another writer came first");
    }));
    assertTaken(NONE, NONE);
  }

  @Test
  void aCommitOfUnknownOutcomeIsAChange() {
    assertThrows(CommitStateUnknownException.class, () -> activity.commit(T, () -> {
      throw new CommitStateUnknownException(new IOException());
    }));
    assertTaken(NONE, Set.of(T));
  }

  @Test
  void aWatchedTableCanBeSentToExecutors() {
    Object sent = SerializationUtil.deserializeFromBytes(SerializationUtil.serializeToBytes(catalog.loadTable(T)));
    assertEquals(present().location(), assertInstanceOf(SerializableTable.class, sent).metadataFileLocation());
  }

  @Test
  void everyOperationOfATableIsPassedOn() {
    for (var method : TableOperations.class.getMethods()) {
      assertDoesNotThrow(() -> WatchedOperations.class.getDeclaredMethod(method.getName(), method.getParameterTypes()));
    }
  }

  @Test
  void aTableThatCannotBeWatchedLeavesTheRecordIncomplete() throws NoSuchMethodException {
    Table special = new BaseTable(((BaseTable) branch.loadTable(T)).operations(), "t") {};
    Call load = new Call(Catalog.class.getMethod("loadTable", TableIdentifier.class), new Object[] {T});
    assertSame(special, new Recorder(activity).record(load, () -> special));
    assertFalse(activity.take().complete());
    assertTaken(NONE, NONE);
  }

  @Test
  void aRecordThatNobodyTakesStopsGrowing() {
    for (int version = 0; version <= Activity.MOST_VERSIONS; version++) {
      activity.loaded(T, version + ".metadata.json");
    }
    Activity.Report report = activity.take();
    assertEquals(Activity.MOST_VERSIONS, report.loaded().size());
    assertFalse(report.complete());
  }
}
