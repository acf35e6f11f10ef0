"""A `spark_wap` target in profiles.yml."""
