"""One use case a file. Only these know the order of the steps. Read `dbt_command.py` first."""
