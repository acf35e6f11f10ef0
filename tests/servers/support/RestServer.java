import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Iceberg's own REST servlet on loopback. Its stock launcher listens on every interface. Arguments: port, folder. */
public class RestServer {
  public static void main(String[] arguments) throws Exception {
    Map<String, String> options =
        Map.of(
            "type", "jdbc",
            "uri", "jdbc:sqlite:" + arguments[1] + "/catalog.db",
            "jdbc.schema-version", "V1",
            "jdbc.strict-mode", "true",
            "clients", "1",
            "warehouse", "file://" + arguments[1] + "/warehouse");
    Catalog catalog = CatalogUtil.buildIcebergCatalog("backend", options, new Configuration());
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    server.setHandler(context);
    server.start();
    server.join();
  }
}
