"""The local JVM and its jars."""
