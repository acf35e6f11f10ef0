sales:
  target: prod
  outputs:
    prod:
      type: spark_wap
      schema: analytics
      threads: 4
