"""Step 2: test it there."""
