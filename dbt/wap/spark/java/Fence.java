package dbt.wap;

import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.exceptions.ValidationException;

/** Keeps a statement that has outlived its dbt command from committing. Whoever finds it dead makes the schema. */
record Fence(Catalog branch, String schema) implements Runnable {
  @Override
  public void run() {
    if (schema != null && ((SupportsNamespaces) branch).namespaceExists(Namespace.of(schema))) {
      throw new ValidationException("This dbt command has ended or lost its lease, so it cannot write. Run it again.");
    }
  }
}
