"""What `dbt debug` checks and prints."""

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.wap.core.names import split_name
from dbt.wap.core.sql import quote_name
from dbt.wap.core.words import count
from dbt.wap.lake.at_versions import reading
from dbt.wap.lake.lending_check import probe_new_table, probe_transactions
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.storage_check import probe_storage

_MOST_NAMES = 50


def check_target(workspace: SparkWorkspace) -> None:
    """Each line is printed once its check has passed, so the first that is missing is where to look."""
    lake, settings = workspace.lake, workspace.settings
    outline = lake.outline
    messages.info(f"  State database: {lake.database.label}")
    if settings.catalog.type != "sql" and settings.state.startswith("sqlite:"):
        messages.info(
            "    It is a file, so only commands on this machine share its branches, test results and history, and "
            "only they can finish or undo a publish. For several machines, or a CI job, set `state` to PostgreSQL"
        )
    messages.info(f"  Catalog from dbt: {settings.catalog.type}, with {count(len(outline.relations), 'relation')}")
    messages.info(f"  Spark: {workspace.sessions.shared().version} ({settings.server})")
    if workspace.branch is not None:
        messages.info("  Branches from Spark: a session has proved that it is on one")
        if lending := lake.catalog.lending:
            place = f"{probe_new_table(workspace)}, with access that the catalog lends"
            probe_transactions(lending, workspace.spellings.schema(settings.schema))
        else:
            probe_storage(workspace, workspace.sessions.shared())
            place = settings.catalog.warehouse
        messages.info(f"  Warehouse: Spark writes, and dbt reads, in {place}")
    with reading(lake, None, messages.info) as main:
        main.sessions.shared().run(f"show namespaces in {quote_name(workspace.catalog_name)}")
    messages.info("  Catalog from Spark: main answers")
    messages.info(f"  Publishing: {lake.catalog.committer.guarantee}")
    if not lake.catalog.main.has_views:
        messages.info("  Views: this catalog has none. Set `views_as: table` to build them as tables")
    for publication in lake.publications.pending():
        messages.info(f"  Unfinished: publication {publication.number}. Finish it: dbt-wap publish{settings.flags}")
    # dbt gives `debug` no manifest. A model's schema starts with the target's, unless the project says otherwise.
    schemas = {split_name(name)[0] for name in lake.projects.of_target().all_relations}
    homes = {each for each in outline.schemas if each in schemas or each.startswith(settings.schema.lower())}
    names = [name for name in outline.relations if split_name(name)[0] in homes]
    if foreign := sorted(set(names) - lake.catalog.main.get(names).keys()):
        more = f" and {len(foreign) - _MOST_NAMES} more" if len(foreign) > _MOST_NAMES else ""
        messages.info(
            f"  Not Iceberg: {', '.join(foreign[:_MOST_NAMES])}{more}. Before a model can take such a name, convert "
            "the table with Iceberg's `migrate` procedure, or drop the view"
        )
