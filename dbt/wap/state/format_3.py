"""Receipts, and which branches have adopted tables of which. Both start empty, so the next build is a full one."""

from sqlalchemy import Connection

_STATEMENTS = (
    """create table wap_receipts (
        holder varchar(40) not null,
        "key" text not null,
        location text,
        made_ms bigint not null,
        document text not null,
        primary key (holder, "key")
    )""",
    """create table wap_adoptions (
        donor_id varchar(40) not null,
        branch_id varchar(40) not null,
        primary key (donor_id, branch_id)
    )""",
)


def add_receipts(connection: Connection) -> None:
    for statement in _STATEMENTS:
        connection.exec_driver_sql(statement)
