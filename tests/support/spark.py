# These trade peak speed, which tiny tables never reach, for a quick start.
QUICK_JVM = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:MetaspaceSize=256m",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
]

# All tests of a process share one JVM, so they must agree on the settings that it starts with.
# The test of an installed wheel has Spark's and the adapter's own defaults.
SPARK_SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": " ".join([*QUICK_JVM, "-XX:ReservedCodeCacheSize=256m", "-Xmn256m"]),
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    # Spark describes and keeps each plan for a web page that is switched off.
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "10",
}

# For a Spark that the adapter does not start.
SPARK_JOB_ENVIRONMENT = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SUBMIT_OPTS": " ".join(QUICK_JVM)}
