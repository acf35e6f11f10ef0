"""Finds the snapshots and files that nothing needs any longer. Internal."""
