package dbt.wap;

import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.view.BaseView;
import org.apache.iceberg.view.SQLViewRepresentation;
import org.apache.iceberg.view.ViewMetadata;
import org.apache.iceberg.view.ViewOperations;

/** A view that notes its commits, and that counts as read when Spark asks for its SQL. */
final class WatchedView extends BaseView {
  private static final long serialVersionUID = 1L;

  private final transient TableIdentifier relation;
  private final transient Activity activity;

  WatchedView(BaseView view, TableIdentifier relation, Activity activity) {
    super(new Operations(view.operations(), relation, activity), view.name());
    this.relation = relation;
    this.activity = activity;
  }

  @Override
  public SQLViewRepresentation sqlFor(String dialect) {
    activity.scanned(relation, operations().current().metadataFileLocation());
    return super.sqlFor(dialect);
  }

  private record Operations(ViewOperations inner, TableIdentifier relation, Activity activity)
      implements ViewOperations {

    @Override
    public ViewMetadata current() {
      return inner.current();
    }

    @Override
    public ViewMetadata refresh() {
      return inner.refresh();
    }

    @Override
    public void commit(ViewMetadata base, ViewMetadata metadata) {
      activity.commit(relation, () -> inner.commit(base, metadata));
    }
  }
}
