"""One module for each type of catalog, behind the protocols in `protocol.py`."""
