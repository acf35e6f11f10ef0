from pyspark.sql import Window, functions


def model(dbt, session):
    dbt.config(materialized="table")
    revenue = dbt.ref("sales").groupBy("store").agg(functions.sum("amount").alias("revenue"))
    return revenue.withColumn("rank", functions.rank().over(Window.orderBy(functions.desc("revenue"))))
