"""What a command cannot do on this target, found before anything runs."""

from collections.abc import Iterable
from typing import Any

from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.adapters.spark_wap.project.definitions import choice_of, refresh_of
from dbt.adapters.spark_wap.project.quarantine import problem_with, quarantining_tests
from dbt.wap.core.errors import WapError
from dbt.wap.core.names import relation_name
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.lending_check import check_write_rights

_LONGEST_NAME = 255


def refuse_impossible(manifest: Any, credentials: SparkWapCredentials, lake: Lake, selection: Iterable[str]) -> None:
    nodes = [manifest.nodes[each] for each in sorted(selection) if each in manifest.nodes]
    writers = [node for node in nodes if node.is_relational and not node.is_ephemeral_model]
    for node in nodes:
        choice_of(node)
        refresh_of(node)
    # Only one catalog is branched, so a write to any other would be live at once.
    elsewhere = [each for each in writers if not credentials.owns(each.database, each.schema)]
    _refuse(
        [f"{each.name} writes to catalog {each.database}" for each in elsewhere],
        f"Only the catalog {credentials.database} is branched",
        "Remove their `database` config, or build them from a target whose `catalog` is that one.",
    )
    # A name becomes a folder of the warehouse.
    _refuse(
        [each.name for each in writers if not all(map(_is_folder_name, (each.schema, each.identifier)))],
        f"A schema or alias cannot hold `/`, be `..` or be longer than {_LONGEST_NAME} bytes",
        "Rename them.",
    )
    if not lake.settings.catalog.has_local_files:
        _refuse(
            [each.name for each in writers if set(each.schema + each.identifier) & set("?#")],
            "In an object store's URLs, a schema or alias cannot hold `?` or `#`",
            "Rename them.",
        )
    quarantining = [test for tests in quarantining_tests(manifest).values() for test in tests]
    _refuse(
        [f"{test.name}: {problem}" for test in quarantining if (problem := problem_with(test, manifest))],
        "`quarantine` cannot be set on these tests",
        "Fix or remove the setting.",
    )
    if credentials.method == "thrift":
        _refuse(
            [each.name for each in writers if getattr(each, "language", "sql") == "python"],
            "A Thrift server runs no Python models",
            "Use `method: connect` or `method: session`, or leave them out with --exclude.",
        )
    if credentials.views_as == "view" and not lake.catalog.main.has_views:
        _refuse(
            [each.name for each in writers if each.config.materialized == "view"],
            "This catalog has no views",
            "Set `views_as: table` in the profile to build them as tables, or make them ephemeral.",
        )
    written = {relation_name(each.schema, each.identifier).lower() for each in writers}
    if lake.catalog.lending:
        check_write_rights(lake, written)
    if lake.catalog.capabilities.has_foreign_relations:
        taken = written & lake.outline.relations.keys()
        _refuse(
            sorted(taken - lake.catalog.main.get(taken).keys()),
            "The catalog has relations of these names that are not Iceberg's",
            "Convert each table with Iceberg's `migrate` procedure, and drop or rename each view.",
        )


def _is_folder_name(name: str) -> bool:
    return "/" not in name and name != ".." and len(name.encode()) <= _LONGEST_NAME


def _refuse(culprits: list[str], cause: str, way_out: str) -> None:
    if culprits:
        listed = "".join(f"\n  {each}" for each in culprits)
        raise WapError(f"{cause}, so nothing was run:{listed}\n{way_out}")
