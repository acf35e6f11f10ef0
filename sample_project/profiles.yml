sales:
  target: prod
  outputs:
    prod:
      type: spark_wap
      schema: analytics
      threads: 4
      server_side_parameters:
        spark.sql.shuffle.partitions: 4  # The data is tiny.
