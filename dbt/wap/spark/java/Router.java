package dbt.wap;

import java.io.Closeable;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;

/** Gives each name its stored spelling, and sends calls on unbranched schemas to main. */
public class Router implements InvocationHandler {
  private static final Pattern CHANGES = Pattern.compile("(build|create|drop|new|register|remove|rename|set).*");

  final Scans scans = new Scans();

  private final Catalog own;
  private final boolean writable;
  private final Catalog main;
  private final Pattern unbranched;
  private final Map spellings = new HashMap();

  /** {@code spelt} holds pairs of a dotted name and its last part as stored, all parted by tabs. */
  public Router(Catalog own, boolean writable, Catalog main, String unbranched, String spelt) {
    this.own = own;
    this.writable = writable;
    this.main = main;
    this.unbranched = unbranched == null ? null : Pattern.compile(unbranched, Pattern.CASE_INSENSITIVE);
    String[] pairs = spelt == null ? new String[0] : spelt.split("\t");
    for (int i = 0; i + 1 < pairs.length; i += 2) {
      spellings.put(pairs[i], pairs[i + 1]);
    }
  }

  public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
    if (!writable && CHANGES.matcher(method.getName()).matches()) {
      throw KeepFiles.readOnly();
    }
    Catalog target = null;
    for (int i = 0; args != null && i < args.length; i++) {
      Namespace namespace;
      if (args[i] instanceof TableIdentifier) {
        TableIdentifier ident = (TableIdentifier) args[i];
        String[] levels = ident.namespace().levels();
        String[] parts = (String[]) Arrays.copyOf((Object[]) levels, levels.length + 1);
        parts[levels.length] = ident.name();
        TableIdentifier stored = TableIdentifier.of(stored(parts));
        args[i] = stored;
        namespace = stored.namespace();
      } else if (args[i] instanceof Namespace) {
        namespace = Namespace.of(stored(((Namespace) args[i]).levels()));
        args[i] = namespace;
      } else {
        continue;
      }
      Catalog home = home(namespace);
      if (target != null && target != home) {
        throw new UnsupportedOperationException(
            "A relation cannot be moved between a branched schema and an unbranched one. Copy it instead.");
      }
      target = home;
    }
    if (target == null) {
      target = own;
    }
    if (method.getName().equals("buildTable")) {
      return new DeclaredTable(target, (TableIdentifier) args[0], (Schema) args[1]);
    }
    try {
      return scans.watch(method.invoke(target, args));
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private Catalog home(Namespace namespace) {
    boolean direct = main != null && !namespace.isEmpty() && unbranched.matcher(namespace.level(0)).matches();
    return direct ? main : own;
  }

  /** The same rule as Spellings in names.py. */
  private String[] stored(String[] parts) {
    String[] result = new String[parts.length];
    String prefix = "";
    for (int i = 0; i < parts.length; i++) {
      String lower = parts[i].toLowerCase(Locale.ROOT);
      Object known = spellings.get(prefix + parts[i]);
      if (known == null) {
        known = spellings.get(prefix + lower);
      }
      result[i] = known == null ? lower : (String) known;
      prefix = prefix + result[i] + ".";
    }
    return result;
  }

  public void close() throws IOException {
    if (own instanceof Closeable) {
      ((Closeable) own).close();
    }
    if (main instanceof Closeable) {
      ((Closeable) main).close();
    }
  }
}
