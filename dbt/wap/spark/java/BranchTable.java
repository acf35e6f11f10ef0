package dbt.wap;

import dbt.wap.Relayed.Entry;
import dbt.wap.Relayed.Lender;
import org.apache.iceberg.BaseMetastoreTableOperations;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.io.FileIO;

/** Reads and commits a table of a {@link BranchCatalog}. Its metadata files lie beside main's, unknown to the server. */
final class BranchTable extends BaseMetastoreTableOperations {
  private static final int READ_RETRIES = 2;

  private final TableIdentifier name;
  private final Relayed pointers;
  private final LendingServer server;
  private final boolean writable;
  private Lender lender;
  private FileIO files;

  /** {@code placeholder} is null unless the table is about to be created. */
  BranchTable(TableIdentifier name, Relayed pointers, LendingServer server, boolean writable, Lender placeholder) {
    this.name = name;
    this.pointers = pointers;
    this.server = server;
    this.writable = writable;
    this.lender = placeholder;
  }

  @Override
  protected String tableName() {
    return name.toString();
  }

  @Override
  public FileIO io() {
    if (lender == null) {
      throw new IllegalStateException("The catalog no longer has the table that gave access to the files of " + name);
    }
    if (files == null) {
      files = new KeepFiles(new LentFiles(server, lender), writable);
    }
    return files;
  }

  @Override
  protected void doRefresh() {
    Entry entry = pointers.get(name);
    if (entry != null && !entry.isView()) {
      if (entry.lender() == null || !entry.lender().equals(lender)) {
        lender = entry.lender();
        files = null;
      }
      refreshFromMetadataLocation(entry.location(), READ_RETRIES);
    } else if (currentMetadataLocation() == null) {
      disableRefresh();
    } else {
      throw new NoSuchTableException("Table does not exist: %s", name);
    }
  }

  @Override
  protected void doCommit(TableMetadata base, TableMetadata metadata) {
    Entry entry = new Entry(writeNewMetadata(metadata, currentVersion() + 1), lender, null);
    if (!pointers.swap(name, base == null ? null : base.metadataFileLocation(), entry)) {
      throw new CommitFailedException("Cannot commit: %s has changed meanwhile", name);
    }
  }
}
