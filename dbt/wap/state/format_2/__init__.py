"""The parts of the step from format 1 to format 2. Each spells out its own tables, as `schema.py` moves on."""
