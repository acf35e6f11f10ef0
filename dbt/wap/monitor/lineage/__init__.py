"""OpenLineage events. `announce.py` is the way in, and imports the others only if a receiver is configured."""
