"""What the engine is told of dbt's manifest."""
