"""The SQL databases that hold the state, the branches and a `sql` catalog's main."""
