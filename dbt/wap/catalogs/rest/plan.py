"""The requests that carry some changes to a REST catalog, and how to tell afterwards which of them it took.

Nothing is dropped before its replacement exists: a relation that is in the way is renamed aside, and then either
dropped or put back. Where the catalog owns the storage, a new table is one that the server has under a hidden name.
"""

from collections import Counter
from collections.abc import Callable, ItemsView, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from dbt.wap.catalogs.rest import replay
from dbt.wap.catalogs.rest.api import LACKING, REGISTER, RENAME, TRANSACTIONS, RestApi, identifier, is_placeholder
from dbt.wap.catalogs.rest.hidden_names import parsed
from dbt.wap.catalogs.rest.lending import Lending
from dbt.wap.catalogs.rest.seal import break_seal, make_seal
from dbt.wap.catalogs.shared.http import HttpRefusedError
from dbt.wap.core.clock import now_ms
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import ConflictError, RefusedError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Change, Changes, Kind, Pointer, Progress
from dbt.wap.iceberg.landing import has_landed, shows
from dbt.wap.iceberg.metadata import Json, Metadata
from dbt.wap.iceberg.storage import Storage

Request = Callable[[], object]


@dataclass(frozen=True)
class Plan:
    api: RestApi
    storage: Storage
    changes: Changes
    lending: Lending | None

    def _read(self, pointer: Pointer) -> Metadata:
        return self.storage.metadata(pointer.location)

    def _is_replaced(self, name: str) -> bool:
        """Whether the name is seen to go to another table or kind of relation."""
        before, after = self.changes.relations[name].before, self.changes.relations[name].after
        if before is None or after is None or before.kind == after.kind == "view":
            return False
        if before.kind != after.kind:
            return True
        new = self.storage.metadata_if_kept(after.location)
        if new is None or before.location in new.earlier_locations:
            return False
        base = self.storage.metadata_if_kept(before.location)
        return base is not None and base.uuid != new.uuid

    @cached_property
    def _replaced(self) -> dict[str, Pointer]:
        return {name: each.before for name, each in self._items if each.before and self._is_replaced(name)}

    @property
    def _items(self) -> ItemsView[str, Change[Pointer]]:
        return self.changes.relations.items()

    @cached_property
    def _renames(self) -> dict[str, tuple[str, Pointer]]:
        """For each new name of a table, its old name and version."""
        leaving = {name: each.before for name, each in self._items if each.before and not each.after} | self._replaced
        if not leaving or not self.api.supports(RENAME["table"]):
            return {}
        arriving = {name: it.after for name, it in self._items if it.after and (not it.before or name in leaving)}
        names = {self._read(each).uuid: name for name, each in arriving.items() if each.kind == "table"}
        found = {}
        for old, pointer in leaving.items() if names else ():
            base = self.storage.metadata_if_kept(pointer.location)
            if base is not None and base.uuid in names:
                found[names[base.uuid]] = old, pointer
        return found

    def _aside(self, name: str) -> str:
        schema, table = split_name(name)
        return relation_name(schema, f"{table[:200]}__replaced_{digest(self._replaced[name].location)[:8]}")

    def is_between_steps(self, name: str) -> bool:
        """A crash can leave the name empty, which is no reason to keep its replacement out."""
        return name in self.changes.relations and self._is_replaced(name) and self.api.pointer(name) is None

    def progress(self, main: Mapping[str, Pointer]) -> Progress:
        verdicts = {name: self._verdict(name, main.get(name)) for name in self.changes.relations}
        landed = {name: self._version_got(name, main.get(name)) for name, each in verdicts.items() if each}
        return Progress(landed, [name for name, each in verdicts.items() if each is None])

    def _origin(self, name: str) -> str | None:
        before = self._renames[name][1] if name in self._renames else self.changes.relations[name].before
        return before.location if before else None

    def _verdict(self, name: str, now: Pointer | None) -> bool | None:
        change, origin = self.changes.relations[name], self._origin(name)
        if now is None or change.after is None or now == change.before:
            return now is None and change.after is None
        after, base = map(self.storage.metadata_if_kept, (change.after.location, origin))
        return has_landed(self._read(now), origin, base, after) if after else None

    def _version_got(self, name: str, now: Pointer | None) -> Pointer | None:
        """The server's own file, unless that holds later work, which an undo must not take for ours."""
        after = self.changes.relations[name].after
        base = None if name in self._replaced else self.storage.metadata_if_kept(self._origin(name))
        return now if now and after and shows(self._read(now), self._read(after), base) else after

    def clean_up(self) -> None:
        """Takes back a half-made rename or replacement, and drops what a whole one has set aside."""
        api = self.api
        if self.lending and api.supports(TRANSACTIONS):
            break_seal(self.lending, self.changes.relations)
        for new, (old, pointer) in reversed(self._renames.items()):
            if api.pointer(new) == pointer and not self._verdict(new, pointer):
                api.rename("table", new, self._aside(old) if old in self._replaced else old)
        for name, before in self._replaced.items():
            if api.pointer(self._aside(name)) is None:
                continue
            heirs = [name, *(new for new, (old, _) in self._renames.items() if old == name)]
            if api.pointer(name) is None:
                api.rename(before.kind, self._aside(name), name)
            elif all(self._verdict(each, api.pointer(each)) for each in heirs):
                with suppress(RefusedError):  # It stays under that name, and main is whole without it.
                    self._drop(before.kind, self._aside(name))

    def _drop(self, kind: Kind, name: str) -> None:
        if self.lending:
            self.lending.drop(kind, name)
        else:
            self.api.drop(kind, name)

    def _holder(self, name: str, after: Metadata) -> tuple[str, Metadata | None] | None:
        """The hidden table that is to become this one, with its version if it has to be filled. None if it is gone."""
        assert self.lending
        holder = self.lending.loans.lender(after.location)
        if holder is None or not (found := self.api.load("table", holder)):
            return None
        held = Metadata(found["metadata-location"], found["metadata"])
        if held.uuid != after.uuid:
            return None
        if is_placeholder(held.document):
            return holder, held
        return (holder, None) if parsed(split_name(holder)[1]) and shows(held, after, None) else None

    def _holders(self, arriving: Mapping[str, Pointer]) -> dict[str, tuple[str, Metadata | None]]:
        if self.lending is None:
            return {}
        tables = {name: it for name, it in arriving.items() if it.kind == "table" and name not in self._renames}
        found = dict(zip(tables, in_parallel(lambda it: self._holder(it, self._read(tables[it])), tables), strict=True))
        holders = {name: each for name, each in found.items() if each}
        moving = [name for name in tables if name not in holders or holders[name][0] != name]
        if moving and not self.lending.can_rename:
            raise RefusedError(
                f"This server cannot rename tables, or bring back a dropped one, so it cannot take "
                f"{', '.join(moving)}. Build each under the name that it is to have."
            )
        claims = Counter(holder for holder, _ in holders.values())
        if lost := [name for name in tables if name not in holders or claims[holders[name][0]] > 1]:
            raise ConflictError(lost)
        return holders

    def _commit(self, name: str, base: Metadata | None, after: Metadata, at_ms: int) -> Json:
        one = "several_snapshots" in self.api.lacks
        return {"identifier": identifier(name), **replay.table_commit(name, base, after, at_ms, one_snapshot=one)}

    def _transaction(self, commits: Mapping[str, Json]) -> None:
        seal = [make_seal(self.lending, commits)] if self.lending else []
        try:
            self.api.change(
                "POST", self.api.url("transactions", "commit"), {"table-changes": [*commits.values(), *seal]}
            )
        except HttpRefusedError as error:
            if error.status not in LACKING:
                raise
            advice = "If this server has no transactions, set `without: [transactions]` under `catalog` in the profile."
            raise HttpRefusedError(f"{error} {advice}", error.status) from None

    def steps(self, main: Mapping[str, Pointer]) -> Iterator[tuple[list[str], Request]]:
        """Existing tables go first, as they are where a conflict is likeliest, and drops last."""
        api, at_ms = self.api, now_ms()
        versions = {
            name: (self._read(each.before), self._read(each.after))
            for name, each in self._items
            if each.before and each.after and name not in self._replaced
        }
        arriving = {name: each.after for name, each in self._items if each.after and name not in versions}
        holders = self._holders(arriving)
        # Each table that the server has, by the name that it has now, with the name that it is published under.
        tables = {name: (name, base, after) for name, (base, after) in versions.items() if not after.is_view}
        fills = {holder: (name, held, self._read(arriving[name])) for name, (holder, held) in holders.items() if held}
        # A placeholder shows nobody what it is filled with, unless it has the table's own name.
        tables = fills | tables if self.lending and self.lending.can_rename else tables | fills
        commits = {place: self._commit(place, base, after, at_ms) for place, (_, base, after) in tables.items()}
        if len(commits) > (0 if self.lending else 1) and api.supports(TRANSACTIONS):
            yield [name for name, *_ in tables.values()], partial(self._transaction, commits)
        else:
            yield from (([tables[at][0]], self._post(api.relation_url("table", at), it)) for at, it in commits.items())
        places = {name: name for name in main}  # Where each relation of main is, as the steps go.
        for name in sorted(arriving, key=lambda name: (name not in self._renames, arriving[name].kind)):
            names = [name, *self._renames.get(name, ())[:1]]
            yield from ((names, each) for each in self._making_room(name, places))
            if name not in holders:
                yield from ((names, each) for each in self._arrival(name, self._read(arriving[name]), places, at_ms))
            elif self.lending and holders[name][0] != name:
                yield names, partial(self.lending.bring_out, holders[name][0], name)
        for name, (base, after) in versions.items():
            if after.is_view:
                yield [name], self._post(api.relation_url("view", name), replay.view_commit(base, after, at_ms))
        for name, change in self._items:
            if change.after is None and name in places:
                yield [name], partial(self._drop, main[name].kind, name)

    def _making_room(self, name: str, places: dict[str, str]) -> Iterator[Request]:
        if name in self._replaced and name in places:
            if not self.api.supports(RENAME[self._replaced[name].kind]):
                raise RefusedError(
                    f"This server cannot rename, so {name} cannot be replaced without the risk of losing it. "
                    "Publish its drop first, and then build it again."
                )
            places[name] = self._aside(name)
            yield partial(self._move, self._replaced[name], name, places[name])

    def _arrival(self, name: str, after: Metadata, places: dict[str, str], at_ms: int) -> Iterator[Request]:
        api, (schema, table) = self.api, split_name(name)
        old, before = self._renames.get(name, ("", None))
        if after.is_view:
            place = {} if self.lending else {"location": after.document["location"]}
            yield self._post(api.schema_url(schema, "views"), {**place, **replay.view_creation(table, after, at_ms)})
            return
        base = self._read(before) if before and old in places else None
        if before and base:
            yield partial(self._move, before, places.pop(old), name)
        try:
            yield self._post(api.relation_url("table", name), self._commit(name, base, after, at_ms))
        except RefusedError:
            if base is not None or not api.supports(REGISTER):
                raise
            yield self._post(api.schema_url(schema, "register"), {"name": table, "metadata-location": after.location})

    def _move(self, expected: Pointer, old: str, new: str) -> None:
        """A rename has no condition, so the version is checked once no other writer can find it."""
        self.api.rename(expected.kind, old, new)
        if self.api.pointer(new) != expected:
            self.api.rename(expected.kind, new, old)
            raise ConflictError([old])

    def _post(self, url: str, body: object) -> Request:
        return partial(self.api.change, "POST", url, body)
