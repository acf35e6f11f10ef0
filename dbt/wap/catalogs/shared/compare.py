"""Checks that every catalog makes in the same way, given what main holds."""

from collections.abc import Collection, Mapping

from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import Change, Changes, Listing, Pointer, Progress
from dbt.wap.iceberg.landing import has_landed
from dbt.wap.iceberg.storage import Storage


def conflicts_with(main: Listing, changes: Changes) -> list[str]:
    found = [name for name, change in changes.relations.items() if main.relations.get(name) != change.before]
    drops = any(each.after is None for each in changes.schemas.values())
    occupied = {split_name(name)[0] for name in main.relations if name not in changes.relations} if drops else ()
    for schema, change in changes.schemas.items():
        # Two runs may well create the same schema.
        altered = change.before is not None and main.schemas.get(schema) not in (change.before, change.after)
        if altered or (change.after is None and schema in occupied):
            found.append(schema)
    return found


def progress_of(main: Mapping[str, Pointer], changes: Changes, storage: Storage) -> Progress:
    """For a catalog that stores the very pointer that it is given."""

    def verdict(now: Pointer | None, change: Change[Pointer]) -> bool | None:
        if now is None or change.after is None or now in (change.after, change.before) or now.kind == "view":
            return now == change.after
        present = storage.metadata(now.location)
        before = change.before.location if change.before else None
        if {before, change.after.location} & {*present.earlier_locations}:
            return change.after.location in present.earlier_locations
        after = storage.metadata_if_kept(change.after.location)
        return has_landed(present, before, storage.metadata_if_kept(before), after) if after else None

    verdicts = {name: verdict(main.get(name), change) for name, change in changes.relations.items()}
    landed = {name: changes.relations[name].after for name, each in verdicts.items() if each}
    return Progress(landed, [name for name, each in verdicts.items() if each is None])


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
