"""What people look at: differences, metrics, profiles, alerts and the report."""
