package dbt.wap;

import dbt.wap.Relayed.Lender;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reaches one table's files with a {@link Loan}, which it renews wherever it runs: many servers give no other way. */
final class LentFiles implements FileIO {
  private static final long serialVersionUID = 1L;
  private static final long PAUSE_AFTER_FAILURE_MS = 10_000;
  private static final Logger LOG = LoggerFactory.getLogger(LentFiles.class);

  private final LendingServer server;
  private final Lender lender;
  private Loan loan;
  private transient List<Loan> earlier; // A file that was opened with one may still be in use.
  private transient long pausedUntilMs;

  LentFiles(LendingServer server, Lender lender) {
    this.server = server;
    this.lender = lender;
    this.loan = Loan.fresh(server, lender);
  }

  private synchronized FileIO files() {
    if (!loan.isFresh() && System.currentTimeMillis() >= pausedUntilMs) {
      try {
        Loan next = Loan.fresh(server, lender);
        earlier = earlier == null ? new ArrayList<>() : earlier;
        earlier.add(loan);
        loan = next;
      } catch (RuntimeException failure) { // The old one has up to half its life left.
        LOG.warn("Could not renew access to {}: {}", lender.name(), failure.toString());
        pausedUntilMs = System.currentTimeMillis() + PAUSE_AFTER_FAILURE_MS;
      }
    }
    return loan.files;
  }

  @Override
  public InputFile newInputFile(String path) {
    return files().newInputFile(path);
  }

  @Override
  public InputFile newInputFile(String path, long length) {
    return files().newInputFile(path, length);
  }

  @Override
  public OutputFile newOutputFile(String path) {
    return files().newOutputFile(path);
  }

  @Override
  public void deleteFile(String path) {
    throw new UnsupportedOperationException("A branch deletes no file.");
  }

  /** The loan's own would show its keys. */
  @Override
  public Map<String, String> properties() {
    return Map.of();
  }
}
