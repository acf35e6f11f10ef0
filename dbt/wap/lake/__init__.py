"""An open catalog, its branches, and Spark sessions on them."""
