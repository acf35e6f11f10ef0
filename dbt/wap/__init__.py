"""The write-audit-publish engine. Internal: it imports nothing of dbt's, and is not a public API."""
