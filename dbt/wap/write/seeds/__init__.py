"""Reads a seed's CSV file into typed columns of text, or says why it cannot."""
