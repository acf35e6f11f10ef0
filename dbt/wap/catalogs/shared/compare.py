"""Checks that every catalog makes in the same way, given what main holds."""

from collections.abc import Collection, Mapping

from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Changes, Listing, Pointer
from dbt.wap.iceberg.storage import Storage


def conflicts_with(main: Listing, changes: Changes) -> list[str]:
    found = [name for name, change in changes.relations.items() if main.relations.get(name) != change.before]
    occupied = {split_name(name)[0] for name in main.relations if name not in changes.relations}
    for schema, change in changes.schemas.items():
        # Two runs may well create the same schema.
        altered = change.before is not None and main.schemas.get(schema) not in (change.before, change.after)
        if altered or (change.after is None and schema in occupied):
            found.append(schema)
    return found


def landed_pointers(main: Mapping[str, Pointer], changes: Changes, storage: Storage) -> dict[str, Pointer | None]:
    """For a catalog that stores the very pointer that it is given. Someone may have written on top since."""

    def has_landed(now: Pointer | None, after: Pointer | None, before: Pointer | None) -> bool:
        if now is None or after is None or now in (after, before):
            return now == after
        return after.location in storage.metadata(now.location).earlier_locations

    return {
        name: change.after
        for name, change in changes.relations.items()
        if has_landed(main.get(name), change.after, change.before)
    }


def schemas_to_write(main: Collection[str], changes: Changes) -> dict[str, Mapping[str, str]]:
    """The properties of each schema to create or alter, parents first. A JDBC branch lets schemas be implicit."""
    wanted = {
        name: change.after
        for name, change in changes.schemas.items()
        if change.after is not None and (change.before is not None or name not in main)
    }
    homes = {split_name(name)[0] for name, change in changes.relations.items() if change.after} | wanted.keys()
    levels = [home.split(".") for home in homes]
    implied = {".".join(parts[:size]) for parts in levels for size in range(1, len(parts) + 1)}
    return {name: wanted.get(name, {}) for name in sorted(implied) if name in wanted or name not in main}
