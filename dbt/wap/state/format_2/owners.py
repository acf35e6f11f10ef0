"""Branches, publications and metrics say whose they are. Format 1 did not know, so its rows are left with nulls."""

from sqlalchemy import Connection

_STATEMENTS = (
    "alter table wap_branches add column catalog_id varchar(255)",
    'alter table wap_branches add column "schema" varchar(255)',
    "alter table wap_publications add column catalog_id varchar(255)",
    'alter table wap_publications add column "schema" varchar(255)',
    "alter table wap_writes add column catalog_id varchar(255)",
    """create table wap_catalogs (
        name varchar(255) not null,
        type varchar(16) not null,
        server text not null,
        ref text not null,
        warehouse text not null,
        id varchar(255) not null,
        primary key (name, type, server, ref, warehouse)
    )""",
)


def add_owners(connection: Connection) -> None:
    for statement in _STATEMENTS:
        connection.exec_driver_sql(statement)
