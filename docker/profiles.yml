sales:
  target: docker
  outputs:
    docker:
      type: spark_wap
      schema: analytics
      threads: 4
      method: connect
      host: 127.0.0.1
      port: 15002
      state: postgresql://dbt:local-password@127.0.0.1:5432/dbt
      catalog:
        type: nessie
        uri: http://127.0.0.1:19120/api/v2
        warehouse: s3://lake/warehouse
        properties:
          s3.endpoint: http://127.0.0.1:8333
          s3.path-style-access: true
          s3.access-key-id: DUMMYACCESSKEY0001
          s3.secret-access-key: dummy-s3-secret-key-0001
          client.region: us-east-1
