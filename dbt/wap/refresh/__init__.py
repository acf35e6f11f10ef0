"""Brings a table up to date from the rows that changed in its inputs. Internal."""
