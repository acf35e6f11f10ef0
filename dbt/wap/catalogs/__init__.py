"""One module for each type of catalog, behind the protocol in `protocol.py`."""
