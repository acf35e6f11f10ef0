"""Pure functions that decide what may be published, and say why not."""
