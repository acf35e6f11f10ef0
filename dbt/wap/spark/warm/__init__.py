"""A local Spark that outlives a command."""
