package dbt.wap;

import java.util.Map;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hadoop.HadoopConfigurable;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.util.SerializableSupplier;

/**
 * A branch shares its files with main, so its file IO deletes nothing. Every deletion that Iceberg
 * makes comes through here, whichever statement, procedure or table property asked for it.
 */
public class KeepFiles implements FileIO, HadoopConfigurable {
  private static final long serialVersionUID = 1L;

  private FileIO delegate;
  private boolean writable;
  private transient Configuration conf;

  public KeepFiles() {}

  KeepFiles(FileIO delegate, boolean writable) {
    this.delegate = delegate;
    this.writable = writable;
  }

  @Override
  public void initialize(Map<String, String> properties) {
    String impl = properties.getOrDefault(Options.FILE_IO, HadoopFileIO.class.getName());
    writable = "write".equals(properties.get(Options.ACCESS));
    delegate = CatalogUtil.loadFileIO(impl, properties, conf);
  }

  @Override
  public InputFile newInputFile(String path) {
    return delegate.newInputFile(path);
  }

  @Override
  public InputFile newInputFile(String path, long length) {
    return delegate.newInputFile(path, length);
  }

  @Override
  public OutputFile newOutputFile(String path) {
    if (!writable) {
      throw readOnly();
    }
    return delegate.newOutputFile(path);
  }

  /** Only main's own catalog has the keys, so a branch would write such a table's rows in plain text. */
  static void refuseEncrypted(TableIdentifier table, Map<String, String> properties) {
    if (properties.containsKey("encryption.key-id")) {
      throw new UnsupportedOperationException(
          table + " uses Iceberg's table encryption, which a branch cannot keep. Put its schema under `unbranched`.");
    }
  }

  static RuntimeException readOnly() {
    return new UnsupportedOperationException(
        "This is main's version, which can only be read here. Write on a branch and publish it.");
  }

  @Override
  public void deleteFile(String path) {}

  @Override
  public Map<String, String> properties() {
    return delegate.properties();
  }

  @Override
  public void close() {
    if (delegate != null) {
      delegate.close();
    }
  }

  @Override
  public void setConf(Configuration conf) {
    this.conf = conf;
  }

  @Override
  public Configuration getConf() {
    return delegate instanceof HadoopConfigurable hadoop ? hadoop.getConf() : conf;
  }

  @Override
  public void serializeConfWith(Function<Configuration, SerializableSupplier<Configuration>> serializer) {
    if (delegate instanceof HadoopConfigurable hadoop) {
      hadoop.serializeConfWith(serializer);
    }
  }
}
