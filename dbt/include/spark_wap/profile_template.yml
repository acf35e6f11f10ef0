fixed:
  type: spark_wap
prompts:
  schema:
    hint: the schema in which models are built
    default: analytics
  threads:
    hint: how many models are built at once
    type: int
    default: 4
