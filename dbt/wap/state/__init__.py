"""The state database: branches, commands, results and publications."""
