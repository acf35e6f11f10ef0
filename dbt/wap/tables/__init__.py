"""What a table is: column types, Iceberg metadata, layout, and how each may change."""
