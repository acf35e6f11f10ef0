"""A Nessie catalog, through its API v2."""
