# A stack for trying the adapter on one machine. Its passwords are public, so every port is on loopback.
# The services share one network namespace, so that dbt and Spark reach each other server at the same address.
name: dbt-spark-wap

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: dbt
      POSTGRES_PASSWORD: local-password
    ports:
      - 127.0.0.1:5432:5432
      - 127.0.0.1:8333:8333
      - 127.0.0.1:15002:15002
      - 127.0.0.1:19120:19120
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dbt]
      interval: 2s

  nessie:
    build:
      dockerfile_inline: |
        FROM maven:3-eclipse-temurin-21
        RUN mvn --quiet dependency:copy -DoutputDirectory=/opt -Dmdep.stripVersion \
          -Dartifact=org.projectnessie.nessie:nessie-quarkus:0.99.0:jar:runner
        CMD ["java", "-jar", "/opt/nessie-quarkus-runner.jar"]
    network_mode: service:postgres
    environment:
      NESSIE_VERSION_STORE_TYPE: JDBC2
      NESSIE_VERSION_STORE_PERSIST_JDBC_DATASOURCE: postgresql
      QUARKUS_DATASOURCE_POSTGRESQL_JDBC_URL: jdbc:postgresql://127.0.0.1:5432/postgres
      QUARKUS_DATASOURCE_POSTGRESQL_USERNAME: dbt
      QUARKUS_DATASOURCE_POSTGRESQL_PASSWORD: local-password
    depends_on:
      postgres: {condition: service_healthy}

  s3:
    image: chrislusf/seaweedfs
    network_mode: service:postgres
    command: server -dir=/data -ip=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.config=/etc/s3.json -master.telemetry=false
    volumes:
      - s3:/data
      - ./s3.json:/etc/s3.json:ro

  bucket:
    image: chrislusf/seaweedfs
    network_mode: service:postgres
    entrypoint: [sh, -c, "echo 's3.bucket.create -name lake' | weed shell -master 127.0.0.1:9333"]
    restart: on-failure
    depends_on: [s3]

  spark:
    image: apache/spark:4.1.1
    network_mode: service:postgres
    command: >
      /opt/spark/bin/spark-submit --properties-file /etc/spark.conf
      --class org.apache.spark.sql.connect.service.SparkConnectServer spark-internal
    volumes:
      - ./spark.conf:/etc/spark.conf:ro
      - ./jars:/opt/wap:ro

volumes:
  postgres:
  s3:
