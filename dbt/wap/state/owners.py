"""Which rows are whose, and the addresses at which each catalog has been seen.

Format 1 recorded neither a catalog's id nor a schema. Such rows are shown to all who might own them.
"""

from sqlalchemy import ColumnElement, Table, select

from dbt.wap.core.settings import Address, Owner
from dbt.wap.database.base import Database
from dbt.wap.state.schema import catalogs


def in_catalog(table: Table, owner: Owner) -> ColumnElement[bool]:
    is_this_one = (table.c.catalog_id == owner.catalog_id) | table.c.catalog_id.is_(None)
    return (table.c.catalog == owner.catalog_name) & is_this_one


def may_be_own(table: Table, branch: ColumnElement[str], owner: Owner) -> ColumnElement[bool]:
    """Where the schema is not recorded, the name of a staging branch still tells it."""
    is_anothers = branch.regexp_match(f"^{owner.staging_prefix}[0-9a-f]{{6}}$") & (branch != owner.staging_branch)
    by_schema = (table.c.schema == owner.schema) | (table.c.schema.is_(None) & ~is_anothers)
    return (table.c.project == owner.project) & (table.c.target == owner.target) & by_schema


def stamp(owner: Owner) -> dict[str, str]:
    """The columns that say whose a new branch or publication is."""
    whose = {"project": owner.project, "target": owner.target, "schema": owner.schema}
    return {"catalog": owner.catalog_name, "catalog_id": owner.catalog_id, **whose}


def known_addresses(database: Database, name: str) -> dict[Address, str]:
    """Each with the id of the catalog that is there."""
    query = select(catalogs.c.id, *(catalogs.c[key] for key in Address._fields)).filter_by(name=name)
    return {Address._make(row[1:]): row.id for row in database.read(query)}


def note_address(database: Database, name: str, address: Address, catalog_id: str) -> None:
    key = {"name": name, **address._asdict()}
    with database.transaction() as connection:
        connection.execute(catalogs.delete().filter_by(**key))
        connection.execute(catalogs.insert(), {**key, "id": catalog_id})
