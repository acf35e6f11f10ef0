package dbt.wap;

import java.util.Map;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.hadoop.HadoopConfigurable;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/**
 * A branch shares its files with main, so its file IO deletes nothing. Every deletion that Iceberg
 * makes comes through here, whichever statement, procedure or table property asked for it.
 */
public class KeepFiles implements FileIO, HadoopConfigurable {
  /** Either "write" or "read". */
  public static final String ACCESS = "wap.access";

  public static final String DELEGATE = "wap.io-impl";

  private static final long serialVersionUID = 1L;

  private FileIO delegate;
  private boolean writable;
  private transient Configuration conf;

  public void initialize(Map properties) {
    String impl = (String) properties.get(DELEGATE);
    writable = "write".equals(properties.get(ACCESS));
    delegate =
        CatalogUtil.loadFileIO(impl == null ? "org.apache.iceberg.hadoop.HadoopFileIO" : impl, properties, conf);
  }

  public InputFile newInputFile(String path) {
    return delegate.newInputFile(path);
  }

  public InputFile newInputFile(String path, long length) {
    return delegate.newInputFile(path, length);
  }

  public OutputFile newOutputFile(String path) {
    if (!writable) {
      throw readOnly();
    }
    return delegate.newOutputFile(path);
  }

  static RuntimeException readOnly() {
    return new UnsupportedOperationException(
        "This is main's version, which can only be read here. Write on a branch and publish it.");
  }

  public void deleteFile(String path) {}

  public Map properties() {
    return delegate.properties();
  }

  public void close() {
    delegate.close();
  }

  public void setConf(Configuration conf) {
    this.conf = conf;
  }

  public Configuration getConf() {
    return delegate instanceof HadoopConfigurable ? ((HadoopConfigurable) delegate).getConf() : conf;
  }

  public void serializeConfWith(Function serializer) {
    if (delegate instanceof HadoopConfigurable) {
      ((HadoopConfigurable) delegate).serializeConfWith(serializer);
    }
  }
}
