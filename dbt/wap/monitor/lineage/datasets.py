"""A version of a relation as an OpenLineage dataset.

Its name is its location, with the catalog's name for it as a symlink. OpenLineage's Spark integration names Iceberg
tables in that way, so the jobs that load and read them join the same graph.
"""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from openlineage.client.event_v2 import InputDataset, OutputDataset
from openlineage.client.facet_v2 import (
    DatasetFacet,
    data_quality_metrics_dataset,
    dataset_type_dataset,
    dataset_version_dataset,
    lifecycle_state_change_dataset,
    output_statistics_output_dataset,
    schema_dataset,
    symlinks_dataset,
)

from dbt.wap.core.names import split_name
from dbt.wap.core.settings import CatalogSettings
from dbt.wap.core.types import Field, Struct
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import canonical
from dbt.wap.monitor.diff.summary import row_count

_Lifecycle = lifecycle_state_change_dataset.LifecycleStateChangeDatasetFacet
_Change = lifecycle_state_change_dataset.LifecycleStateChange


def input_of(catalog: CatalogSettings, name: str, version: Metadata) -> InputDataset:
    return InputDataset(*_place(version), facets={**_identity(catalog, name, version), **_contents(version)})


def name_only(catalog: CatalogSettings, name: str, version: Metadata) -> InputDataset:
    """What a view reads is whichever version is current."""
    return InputDataset(*_place(version), facets=_identity(catalog, name, version))


def output_of(catalog: CatalogSettings, name: str, before: Metadata | None, after: Metadata) -> OutputDataset:
    output = OutputDataset(*_place(after), facets={**_identity(catalog, name, after), **_contents(after)})
    if not after.is_view:
        written = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(after.rows_written_since(before))
        output.outputFacets = {"outputStatistics": written}
    return output


def created(output: OutputDataset) -> OutputDataset:
    output.facets = {**(output.facets or {}), "lifecycleStateChange": _Lifecycle(_Change.CREATE)}
    return output


def dropped(catalog: CatalogSettings, name: str, last: Metadata) -> OutputDataset:
    facets = {**_identity(catalog, name, last), "lifecycleStateChange": _Lifecycle(_Change.DROP)}
    return OutputDataset(*_place(last), facets=facets)


def _place(version: Metadata) -> tuple[str, str]:
    return _split(version.document["location"])


def _split(location: str) -> tuple[str, str]:
    path = canonical(location).rstrip("/")
    if path.startswith("/"):
        return "file", path
    scheme, _, rest = re.sub(r"://[^/:@]*:[^@]*@", "://", path).partition("://")  # Without a user and password.
    host, _, key = rest.partition("/")
    return f"{scheme}://{host}", key


def _identity(catalog: CatalogSettings, name: str, version: Metadata) -> dict[str, DatasetFacet]:
    link = symlinks_dataset.Identifier(*_in_catalog(catalog, name), "TABLE")
    return {
        "symlinks": symlinks_dataset.SymlinksDatasetFacet([link]),
        "datasetType": dataset_type_dataset.DatasetTypeDatasetFacet("VIEW" if version.is_view else "TABLE"),
    }


def _in_catalog(catalog: CatalogSettings, name: str) -> tuple[str, str]:
    schema, table = split_name(name)
    region = catalog.properties.get("glue.region") or catalog.properties.get("client.region")
    if catalog.type == "glue" and region and (account := catalog.properties.get("glue.id")):
        return f"arn:aws:glue:{region}:{account}", f"table/{schema}/{table}"
    if catalog.type in ("hive", "rest", "nessie"):
        address = urlsplit(catalog.uri.split(",")[0])
        scheme = "hive" if catalog.type == "hive" else address.scheme
        return f"{scheme}://{address.netloc.rpartition('@')[2]}{address.path}", name
    namespace, path = _split(catalog.warehouse)
    return f"file:{path}" if namespace == "file" else f"{namespace}/{path}".rstrip("/"), name


def _contents(version: Metadata) -> dict[str, DatasetFacet]:
    facets: dict[str, DatasetFacet] = {"schema": schema_dataset.SchemaDatasetFacet(_fields(version.columns))}
    if version.snapshot_id is not None:
        facets["version"] = dataset_version_dataset.DatasetVersionDatasetFacet(str(version.snapshot_id))
    if not version.is_view:
        size = row_count(version), version.total("files-size"), version.total("data-files")
        facets["dataQualityMetrics"] = data_quality_metrics_dataset.DataQualityMetricsDatasetFacet({}, *size)
    return facets


def _fields(columns: Sequence[Field]) -> list[schema_dataset.SchemaDatasetFacetFields]:
    return [
        schema_dataset.SchemaDatasetFacetFields(
            name=each.name,
            type="struct" if isinstance(each.type, Struct) else str(each.type),
            description=each.comment,
            fields=_fields(each.type.fields) if isinstance(each.type, Struct) else None,
        )
        for each in columns
    ]
