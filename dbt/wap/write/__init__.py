"""Step 1: build on a branch."""
