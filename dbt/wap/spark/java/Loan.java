package dbt.wap;

import dbt.wap.Relayed.Lender;
import java.io.Serializable;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsStorageCredentials;

/** The access that a server gave with one table. It is due for renewal half way through its life. */
final class Loan implements Serializable {
  private static final long serialVersionUID = 1L;

  /** For a server that does not say when its keys end. As in catalogs/rest/loans.py. */
  private static final long UNTOLD_LIFE_MS = 20 * 60_000;

  private static final int MOST_KEPT = 256;
  private static final Map<List<Object>, Loan> KEPT =
      Collections.synchronizedMap(
          new LinkedHashMap<>(MOST_KEPT, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<List<Object>, Loan> eldest) {
              return size() > MOST_KEPT;
            }
          });

  final FileIO files;

  private final long dueMs;

  /** Iceberg closes a table's file IO once nothing refers to the table. */
  @SuppressWarnings("unused")
  private final transient Table table;

  private Loan(Table table) {
    long now = System.currentTimeMillis();
    this.table = table;
    this.files = table.io();
    this.dueMs = (now + endMs(files, now + UNTOLD_LIFE_MS)) / 2;
  }

  private static long endMs(FileIO files, long untold) {
    Stream<Map<String, String>> configs = Stream.of(files.properties());
    if (files instanceof SupportsStorageCredentials vended) {
      configs = Stream.concat(configs, vended.credentials().stream().map(each -> each.config()));
    }
    return configs
        .flatMap(each -> each.entrySet().stream())
        .filter(each -> each.getKey().contains("expires-at") && each.getValue().matches("\\d{1,18}"))
        .mapToLong(each -> Long.parseLong(each.getValue()))
        .min()
        .orElse(untold);
  }

  boolean isFresh() {
    return System.currentTimeMillis() < dueMs;
  }

  static Loan keep(LendingServer server, Lender lender, Table table) {
    Loan loan = new Loan(table);
    KEPT.put(List.of(server, lender), loan);
    return loan;
  }

  /** All sessions and tasks of a JVM share it. */
  static Loan fresh(LendingServer server, Lender lender) {
    Loan kept = KEPT.get(List.of(server, lender));
    return kept != null && kept.isFresh() ? kept : keep(server, lender, server.catalog().loadTable(lender.name()));
  }
}
