import getpass

import pytest
from dbt.tests.adapter.basic import expected_catalog
from dbt.tests.adapter.basic.test_docs_generate import BaseDocsGenerate, BaseDocsGenReferences
from dbt.tests.adapter.basic.test_get_catalog_for_single_relation import BaseGetCatalogForSingleRelation
from dbt.tests.adapter.catalog import files
from dbt.tests.adapter.catalog.relation_types import CatalogRelationTypes
from dbt.tests.util import AnyFloat
from dbt_common.contracts.metadata import CatalogTable, ColumnMetadata, StatsItem, TableMetadata

TYPES = {
    "id_type": "bigint",
    "text_type": "string",
    "time_type": "timestamp",
    "view_type": "view",
    "table_type": "table",
}


def table_stats(rows):
    listed = {
        "rows": ("Rows", rows, "Rows in data files. Rows that delete files remove are still counted."),
        "bytes": ("Size", AnyFloat(), "Bytes in the current snapshot's files."),
        "files": ("Files", 1, "Data files in the current snapshot."),
    }
    return {
        **{
            key: {"id": key, "label": label, "value": value, "description": description, "include": True}
            for key, (label, value, description) in listed.items()
        },
        "has_stats": {**expected_catalog.no_stats()["has_stats"], "value": True},
    }


def owner_of(kind):
    """Spark records no owner for an Iceberg view."""
    return getpass.getuser() if kind == "table" else None


def with_owners(catalog):
    for node in [*catalog["nodes"].values(), *catalog["sources"].values()]:
        node["metadata"]["owner"] = owner_of(node["metadata"]["type"])
    return catalog


class TestDocsGenerate(BaseDocsGenerate):
    @pytest.fixture(scope="class")
    def expected_catalog(self, project):
        stats = {"model_stats": expected_catalog.no_stats(), "seed_stats": table_stats(1)}
        return with_owners(expected_catalog.base_expected_catalog(project, role=None, **stats, **TYPES))


class TestDocsGenReferences(BaseDocsGenReferences):
    @pytest.fixture(scope="class")
    def expected_catalog(self, project):
        stats = {"model_stats": table_stats(1), "view_summary_stats": expected_catalog.no_stats()}
        return with_owners(
            expected_catalog.expected_references_catalog(project, role=None, bigint_type="bigint", **stats, **TYPES)
        )


class TestGetCatalogForSingleRelation(BaseGetCatalogForSingleRelation):
    def described(self, project, name, kind, stats):
        types = {
            "id": "bigint",
            "first_name": "string",
            "email": "string",
            "ip_address": "string",
            "updated_at": "timestamp",
        }
        return CatalogTable(
            TableMetadata(kind, project.test_schema, name, project.database, owner=owner_of(kind)),
            {column: ColumnMetadata(types[column], index, column) for index, column in enumerate(types, 1)},
            {key: StatsItem(**item) for key, item in stats.items() if item["include"]},
        )

    @pytest.fixture(scope="class")
    def expected_catalog_my_seed(self, project):
        return self.described(project, "my_seed", "table", table_stats(1))

    @pytest.fixture(scope="class")
    def expected_catalog_my_view_model(self, project):
        return self.described(project, "my_view_model", "view", expected_catalog.no_stats())


class TestCatalogRelationTypes(CatalogRelationTypes):
    @pytest.fixture(scope="class")
    def models(self):
        return {"my_table.sql": files.MY_TABLE, "my_view.sql": files.MY_VIEW}

    @pytest.mark.parametrize(
        ("node", "kind"),
        [("seed.test.my_seed", "table"), ("model.test.my_table", "table"), ("model.test.my_view", "view")],
    )
    def test_relation_types_populate_correctly(self, docs, node, kind):
        super().test_relation_types_populate_correctly(docs, node, kind)
