package dbt.wap;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CleanableFailure;

/** What one session has loaded, read and changed since it was last asked. */
final class Activity {
  /** Nobody asks another engine's job, which may run for months. */
  static final int MOST_VERSIONS = 50_000;

  record Version(TableIdentifier relation, String location) {}

  record Report(boolean complete, Set<Version> loaded, Set<TableIdentifier> scanned, Set<TableIdentifier> changed) {}

  final Scans scans = new Scans();

  private final BooleanSupplier sparkHasCache;
  private final Runnable beforeChange;
  private final Set<Version> loaded = new HashSet<>();
  private final Set<TableIdentifier> scanned = new HashSet<>();
  private final Set<TableIdentifier> changed = new HashSet<>();
  private boolean complete = true;
  private Set<Version> watched; // Set during `loadsOf`.

  Activity(BooleanSupplier sparkHasCache, Runnable beforeChange) {
    this.sparkHasCache = sparkHasCache;
    this.beforeChange = beforeChange;
  }

  /** What some work loads, whether or not it had been loaded before. */
  Set<Version> loadsOf(Runnable work) {
    Set<Version> found = new HashSet<>();
    watch(found);
    try {
      work.run();
    } finally {
      watch(null);
    }
    return found;
  }

  private synchronized void watch(Set<Version> found) {
    watched = found;
  }

  synchronized void loaded(TableIdentifier relation, String location) {
    if (watched != null) {
      watched.add(new Version(relation, location));
    }
    if (location == null || loaded.size() >= MOST_VERSIONS) {
      missed();
    } else {
      loaded.add(new Version(relation, location));
    }
  }

  /** It counts as loaded too: a data frame keeps its table from one report to the next, and may refresh it. */
  synchronized void scanned(TableIdentifier relation, String location) {
    loaded(relation, location);
    scanned.add(relation);
  }

  /** Something may have happened that this record does not show. */
  synchronized void missed() {
    complete = false;
  }

  synchronized void changed(List<TableIdentifier> relations) {
    changed.addAll(relations);
  }

  /** Runs work that may commit. If it fails, that counts as a change unless the failure rules one out. */
  <T> T attempt(List<TableIdentifier> relations, Supplier<T> work) {
    beforeChange.run();
    try {
      return work.get();
    } catch (RuntimeException | Error failure) {
      if (!(failure instanceof CleanableFailure || failure instanceof AlreadyExistsException)) {
        changed(relations);
      }
      throw failure;
    }
  }

  void commit(TableIdentifier relation, Runnable commit) {
    List<TableIdentifier> relations = List.of(relation);
    attempt(relations, () -> {
      commit.run();
      return null;
    });
    changed(relations);
  }

  /** Reports, and starts afresh. */
  synchronized Report take() {
    if (sparkHasCache.getAsBoolean()) {
      // Rows that come from Spark's cache need no scan. A table that was changed was loaded for that.
      loaded.stream().map(Version::relation).filter(each -> !changed.contains(each)).forEach(scanned::add);
    }
    Report report = new Report(complete, Set.copyOf(loaded), Set.copyOf(scanned), Set.copyOf(changed));
    loaded.clear();
    scanned.clear();
    changed.clear();
    complete = true;
    return report;
  }
}
