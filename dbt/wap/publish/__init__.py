"""Step 3: move main's pointers."""
