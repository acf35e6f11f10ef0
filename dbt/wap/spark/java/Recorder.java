package dbt.wap;

import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.iceberg.BaseMetadataTable;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.Catalog.TableBuilder;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.view.BaseView;
import org.apache.iceberg.view.View;
import org.apache.iceberg.view.ViewBuilder;

/** Notes each call of the catalog in an {@link Activity}, and makes whatever the call returns do the same. */
record Recorder(Activity activity) {
  /** These change nothing until one of {@link #COMMITTING} is called on them. */
  private static final Set<Class<?>> DRAFTS = Set.of(TableBuilder.class, ViewBuilder.class, Transaction.class);

  static final Set<String> COMMITTING = Set.of("create", "replace", "createOrReplace", "commitTransaction");

  Object record(Call call, Supplier<Object> work) {
    boolean changes = !call.onlyReads() && !DRAFTS.contains(call.method().getReturnType());
    return run(call, call.relations(), changes, work);
  }

  private Object run(Call call, List<TableIdentifier> relations, boolean changes, Supplier<Object> work) {
    if (relations.isEmpty()) {
      return work.get();
    }
    Object result = changes ? activity.attempt(relations, work) : work.get();
    if (changes && !Boolean.FALSE.equals(result)) { // A drop that found nothing returns false.
      activity.changed(relations);
    }
    TableIdentifier relation = relations.get(0);
    Class<?> type = call.method().getReturnType();
    if (DRAFTS.contains(type)) {
      return watchDraft(relation, type, result);
    }
    if (result instanceof Table table) {
      return watchTable(relation, table, !changes);
    }
    return result instanceof View view ? watchView(relation, view, !changes) : result;
  }

  private Object watchDraft(TableIdentifier relation, Class<?> type, Object draft) {
    return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
      Call call = new Call(method, arguments);
      if (COMMITTING.contains(method.getName()) || DRAFTS.contains(method.getReturnType())) {
        return run(call, List.of(relation), COMMITTING.contains(method.getName()), () -> call.on(draft));
      }
      Object result = call.on(draft);
      return type.isInstance(result) ? watchDraft(relation, type, result) : result;
    });
  }

  private Table watchTable(TableIdentifier relation, Table table, boolean isLoad) {
    if (table instanceof BaseMetadataTable metadata) {
      String location = metadata.table().operations().current().metadataFileLocation();
      activity.scanned(TableIdentifier.of(relation.namespace().levels()), location);
      return table;
    }
    if (table.io() instanceof KeepFiles) {
      KeepFiles.refuseEncrypted(relation, table.properties());
    }
    if (table.getClass() != BaseTable.class) { // Such as one whose scans a REST server plans, which a copy would lose.
      activity.missed();
      return table;
    }
    WatchedTable watched = new WatchedTable((BaseTable) table, relation, activity);
    if (isLoad) {
      watched.noteLoad();
    }
    return watched;
  }

  private View watchView(TableIdentifier relation, View view, boolean isLoad) {
    if (!(view instanceof BaseView base)) {
      activity.missed();
      return view;
    }
    if (isLoad) {
      activity.loaded(relation, base.operations().current().metadataFileLocation());
    }
    return new WatchedView(base, relation, activity);
  }
}
