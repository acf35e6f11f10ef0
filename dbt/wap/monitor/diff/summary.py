"""What changed in each relation, as far as Iceberg's metadata tells. No Spark is needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.public import Public
from dbt.wap.iceberg.layout import MANAGED, Layout
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.iceberg.storage import Storage

Verb = Literal["added", "dropped", "changed"]


@dataclass(frozen=True)
class Difference:
    """Of one column or setting. `None` means that there is none of that name."""

    name: Annotated[str, Public("name")]
    change: Annotated[Verb, Public("change")]
    before: Annotated[str | None, Public("before")]
    after: Annotated[str | None, Public("after")]


@dataclass(frozen=True)
class RelationSummary:
    name: Annotated[str, Public("name")]
    type: Annotated[str, Public("type")]
    change: Annotated[Verb, Public("change")]
    rows_before: Annotated[int | None, Public("rows_before")] = None
    rows_after: Annotated[int | None, Public("rows_after")] = None
    # Delete files can remove rows that the metadata does not count.
    rows_exact: Annotated[bool, Public("rows_exact")] = True
    columns: Annotated[tuple[Difference, ...], Public("columns")] = ()
    settings: Annotated[tuple[Difference, ...], Public("settings")] = ()
    readable: Annotated[bool, Public("readable")] = True  # False if a metadata file has been cleaned away.

    @property
    def has_other_sql(self) -> bool:
        return any(each.name == "sql" for each in self.settings)


def verb_of(before: object, after: object) -> Verb:
    return "dropped" if after is None else "added" if before is None else "changed"


def kind_of(change: Change[Pointer]) -> str:
    return next(pointer.kind for pointer in (change.after, change.before) if pointer)


def summarise(storage: Storage, changes: Changes) -> list[RelationSummary]:
    return [_summary(storage, name, change) for name, change in sorted(changes.relations.items())]


def _summary(storage: Storage, name: str, change: Change[Pointer]) -> RelationSummary:
    head = (name, kind_of(change), verb_of(change.before, change.after))
    if not all(storage.exists(pointer.location) for pointer in (change.before, change.after) if pointer):
        return RelationSummary(*head, readable=False)
    before, after = (pointer and storage.metadata(pointer.location) for pointer in (change.before, change.after))
    return RelationSummary(
        *head,
        rows_before=row_count(before) if before else None,
        rows_after=row_count(after) if after else None,
        rows_exact=not any(each.total("delete-files") for each in (before, after) if each),
        columns=tuple(_differences(_columns(before), _columns(after))),
        settings=tuple(_differences(_settings(before, after), _settings(after, before))) if before and after else (),
    )


def row_count(metadata: Metadata) -> int | None:
    if metadata.is_view:
        return None
    records = metadata.total("records") if metadata.snapshot else 0
    return records and max(0, records - (metadata.total("position-deletes") or 0))


def _differences(before: dict[str, str], after: dict[str, str]) -> Iterator[Difference]:
    for name in {**after, **before}:
        old, new = before.get(name), after.get(name)
        if old != new:
            yield Difference(name, verb_of(old, new), old, new)


def _columns(metadata: Metadata | None) -> dict[str, str]:
    return {each.name: f"{each.type}{' not null' * each.required}" for each in (metadata.columns if metadata else ())}


def _settings(metadata: Metadata, other: Metadata) -> dict[str, str]:
    """Those of a column count only if the other version has it too."""
    shared = {each.name for each in other.columns}
    columns = [each for each in metadata.columns if each.name in shared]
    found = {
        "type": "view" if metadata.is_view else "table",
        "column order": ", ".join(each.name for each in columns),
        **{f"comment on {each.name}": each.comment or "" for each in columns},
    }
    if metadata.is_view:
        found |= {"sql": metadata.view_sql.strip(), "property comment": metadata.properties.get("comment", "")}
    else:
        layout = Layout.stored(metadata)
        found["partitioning"] = ", ".join(term.sql for term in layout.partitioning)
        found["sort order"] = ", ".join(key.sql for key in layout.order)
        found |= {
            f"property {key}": value
            for key, value in layout.properties.items()
            if key != MANAGED and not key.startswith("nessie.")
        }
    return {name: value for name, value in found.items() if value}
