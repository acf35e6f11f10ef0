"""Iceberg's files: metadata, manifests, and the storage that holds them."""
