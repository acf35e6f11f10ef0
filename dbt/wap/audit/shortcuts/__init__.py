"""Shows that a test would pass without running its query. A shortcut never says that one fails: dbt's query does."""
