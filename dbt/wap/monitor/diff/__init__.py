"""Compares two versions of a set of relations: from metadata alone, or row by row in Spark."""
