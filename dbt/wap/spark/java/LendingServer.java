package dbt.wap;

import java.io.Serializable;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.rest.HTTPClient;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.rest.RESTClient;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.apache.spark.SparkEnv;
import org.apache.spark.deploy.SparkHadoopUtil;

/** How to reach a REST catalog that owns the storage. An executor gets it too, to renew what it has borrowed. */
record LendingServer(String name, Map<String, String> options) implements Serializable {
  private static final Map<LendingServer, RESTCatalog> SHARED = new ConcurrentHashMap<>();

  /** One for the whole JVM, so that sessions and tasks do not each log in. It is never closed. */
  RESTCatalog catalog() {
    return SHARED.computeIfAbsent(this, same -> open(SparkHadoopUtil.get().newConfiguration(SparkEnv.get().conf())));
  }

  RESTCatalog open(Configuration conf) {
    RESTCatalog catalog = new RESTCatalog(LendingServer::client);
    catalog.setConf(conf);
    catalog.initialize(name, options);
    return catalog;
  }

  private static RESTClient client(Map<String, String> all) {
    return adapted(HTTPClient.builder(all).uri(all.get("uri")).withHeaders(RESTUtil.configHeaders(all)).build());
  }

  /** Servers name their signer under {@code s3.signer}, which Iceberg 1.12 reads only as {@code signer}. */
  private static RESTClient adapted(RESTClient client) {
    Class<?>[] role = {RESTClient.class};
    return (RESTClient) Proxy.newProxyInstance(RESTClient.class.getClassLoader(), role, (proxy, method, arguments) -> {
      Object answer = new Call(method, arguments).on(client);
      if (answer instanceof LoadTableResponse table && table.config().containsKey("s3.signer.endpoint")) {
        Map<String, String> config = new HashMap<>(table.config());
        table.config().forEach((key, value) -> config.putIfAbsent(key.replaceFirst("^s3\\.signer\\.", "signer."), value));
        return LoadTableResponse.builder()
            .withTableMetadata(table.tableMetadata())
            .addAllConfig(config)
            .addAllCredentials(table.credentials())
            .build();
      }
      return answer instanceof RESTClient other ? adapted(other) : answer;
    });
  }

  /** The options hold the login. */
  @Override
  public String toString() {
    return name;
  }
}
