"""What several catalogs have in common."""
