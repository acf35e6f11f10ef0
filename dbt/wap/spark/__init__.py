"""Running Spark: Java, jars, the JVM, and sessions that prove which branch they are on."""
