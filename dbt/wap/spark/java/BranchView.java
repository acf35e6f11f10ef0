package dbt.wap;

import dbt.wap.Relayed.Entry;
import java.util.UUID;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.view.ViewMetadata;
import org.apache.iceberg.view.ViewMetadataParser;
import org.apache.iceberg.view.ViewOperations;

/** Reads and commits a view of a {@link BranchCatalog}. No server lends access for a view, so dbt keeps its versions. */
record BranchView(TableIdentifier name, Relayed pointers) implements ViewOperations {
  @Override
  public ViewMetadata current() {
    Entry entry = pointers.get(name);
    return entry == null || !entry.isView() ? null : ViewMetadataParser.fromJson(entry.location(), entry.document());
  }

  @Override
  public ViewMetadata refresh() {
    return current();
  }

  @Override
  public void commit(ViewMetadata base, ViewMetadata metadata) {
    String location = "wap-view:/" + UUID.randomUUID() + ".metadata.json";
    Entry entry = new Entry(location, null, ViewMetadataParser.toJson(metadata));
    if (!pointers.swap(name, base == null ? null : base.metadataFileLocation(), entry)) {
      throw base == null
          ? new AlreadyExistsException("Table or view with same name already exists: %s", name)
          : new CommitFailedException("Cannot commit: %s has changed meanwhile", name);
    }
  }
}
