import os

# Set before dbt is imported. Nothing in a test may leave this machine, or follow the developer's own settings.
for name in [name for name in os.environ if name.startswith("DBT_")]:
    if name not in ("DBT_WAP_CACHE", "DBT_WAP_JARS", "DBT_WAP_IVY_SETTINGS"):
        del os.environ[name]
os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false", AWS_EC2_METADATA_DISABLED="true", TZ="UTC")

pytest_plugins = ["dbt.tests.fixtures.project"]
