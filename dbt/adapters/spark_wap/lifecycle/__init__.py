"""Follows a dbt command, and tells the engine what happens in it."""
