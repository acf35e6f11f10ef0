"""Keeps a transaction that was given up from taking effect when it reaches the server late.

The transaction also changes an empty table, made for that one attempt. Once that is dropped, the server has to refuse
the whole, so what main shows afterwards is final. One name serves: a state database publishes one thing at a time.
"""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from dbt.wap.catalogs.rest.api import identifier
from dbt.wap.catalogs.rest.hidden_names import hidden_name
from dbt.wap.catalogs.rest.lending import Lending
from dbt.wap.core.errors import ForbiddenError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.iceberg.metadata import Json


def _name(lending: Lending, schema: str) -> str:
    return hidden_name(relation_name(schema, "publishing"), "seal", lending.notes.mark, made_ms=0)


def make_seal(lending: Lending, tables: Collection[str]) -> Json:
    """Its part of the transaction. It lies beside most of the tables, where the right to create is likeliest."""
    ((schema, _),) = Counter(split_name(each)[0] for each in tables).most_common(1)
    name = _name(lending, schema)
    return {
        "identifier": identifier(name),
        "requirements": [{"type": "assert-table-uuid", "uuid": lending.make_placeholder(name)["table-uuid"]}],
        "updates": [{"action": "set-properties", "updates": {"wap.sealed": "true"}}],
    }


def break_seal(lending: Lending, relations: Collection[str]) -> None:
    for name in {_name(lending, split_name(each)[0]) for each in relations}:
        found = None
        with suppress(ForbiddenError):  # It cannot have been made there.
            found = lending.api.find(lending.api.relation_url("table", name))
        if found:
            lending.discard(name)
