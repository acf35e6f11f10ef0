"""An Iceberg REST catalog."""
