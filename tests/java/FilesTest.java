package dbt.wap;

import static org.junit.jupiter.api.Assertions.*;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FilesTest {
  private static KeepFiles files(String access) {
    KeepFiles files = new KeepFiles();
    files.initialize(Map.of("wap.access", access, "wap.io-impl", InMemoryFileIO.class.getName()));
    return files;
  }

  @Test
  void noWayToDeleteDeletes() throws IOException {
    KeepFiles files = files("write");
    files.newOutputFile("kept").create().close();
    files.deleteFile("kept");
    files.deleteFile(files.newInputFile("kept"));
    files.deleteFile(files.newOutputFile("kept"));
    assertTrue(files.newInputFile("kept").exists());
  }

  @Test
  void onlyWriteAccessWrites() {
    assertThrows(UnsupportedOperationException.class, () -> files("read").newOutputFile("new"));
    assertThrows(UnsupportedOperationException.class, () -> files("misspelt").newOutputFile("new"));
  }

  @Test
  void localFilesGetTheirPermissions(@TempDir Path folder) throws IOException {
    Path file = Files.createFile(folder.resolve("file"));
    try (LocalFiles files = new LocalFiles()) {
      files.initialize(URI.create("file:///"), new Configuration(false));
      files.setPermission(new org.apache.hadoop.fs.Path(file.toUri()), new FsPermission("741"));
    }
    assertEquals("rwxr----x", PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
  }
}
