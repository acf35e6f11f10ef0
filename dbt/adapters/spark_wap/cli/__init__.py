"""The `dbt-wap` command. Its flags, output fields and exit codes are public; these modules are not."""
