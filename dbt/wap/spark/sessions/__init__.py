"""A Spark session for each connection method."""
