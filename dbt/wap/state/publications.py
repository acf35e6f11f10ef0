"""The log of what was published, when, by whom, and on what evidence. A pending entry is the journal."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, RowMapping, select

from dbt.wap.core.author import Origin
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.settings import Owner
from dbt.wap.database.base import Database
from dbt.wap.state.owners import in_catalog, may_be_own, stamp
from dbt.wap.state.schema import branches, publications, published

Status = Literal["pending", "complete", "partial", "abandoned"]


@dataclass(frozen=True)
class Entry:
    """One relation of a publication."""

    before: Pointer | None
    staged: Pointer | None  # The audited version.
    after: Pointer | None  # Its copy for main.
    node_id: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)


class Moved(NamedTuple):
    """The locations in an entry."""

    relation: str
    before: str | None
    staged: str | None
    after: str | None
    at_ms: int

    @property
    def locations(self) -> list[str]:
        return [each for each in (self.after, self.staged, self.before) if each]


@dataclass(frozen=True)
class Publication:
    branch_id: str  # Empty for an undo and for the drop of retired models, which have no branch.
    branch: str
    origin: Origin
    published_ms: int
    relations: Mapping[str, Entry]
    schemas: Mapping[str, Change[Mapping[str, str]]] = field(default_factory=dict)
    tests: Sequence[Mapping[str, Any]] = ()
    held_back: Mapping[str, str] = field(default_factory=dict)
    undoes: int | None = None
    number: int = 0
    status: Status = "pending"
    conflicts: Sequence[str] = ()
    project: str = ""
    target: str = ""
    # Format 1 did not record these two.
    schema: str | None = None
    catalog_id: str | None = None

    @property
    def changes(self) -> Changes:
        return Changes({name: Change(each.before, each.after) for name, each in self.relations.items()}, self.schemas)


class PublicationLog:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def add(self, publication: Publication) -> int:
        """Records it as pending, and returns its number."""
        head = {
            **asdict(publication.origin),
            **{key: getattr(publication, key) for key in _PLAIN if key != "number"},
            **stamp(self._owner),
            "schemas": Changes({}, publication.schemas).to_json()["schemas"],
            "settled": False,
        }
        with self._database.transaction() as connection:
            number = int(connection.execute(publications.insert().returning(publications.c.number), head).scalar_one())
            self._insert_entries(number, publication.relations)
            self.claim(number)
        return number

    def _insert_entries(self, number: int, entries: Mapping[str, Entry]) -> None:
        rows = [{"publication": number, "relation": name, **vars(entry)} for name, entry in entries.items()]
        self._database.write(published.insert(), rows)

    def claim(self, number: int) -> None:
        """Makes a publication this catalog's, together with its branch. Either may be of format 1."""
        mine, branch = {"catalog_id": self._owner.catalog_id}, select(publications.c.branch_id).filter_by(number=number)
        with self._database.transaction() as connection:
            connection.execute(publications.update().filter_by(number=number, catalog_id=None), mine)
            connection.execute(branches.update().filter_by(id=branch.scalar_subquery(), catalog_id=None), mine)

    def conclude(self, publication: Publication) -> None:
        """Stores how a pending publication ended."""
        ending = {key: getattr(publication, key) for key in ("status", "held_back", "conflicts")}
        ending["schemas"] = Changes({}, publication.schemas).to_json()["schemas"]
        with self._database.transaction() as connection:
            connection.execute(publications.update().filter_by(number=publication.number), ending)
            connection.execute(published.delete().filter_by(publication=publication.number))
            self._insert_entries(publication.number, publication.relations)

    def _where(
        self, *conditions: ColumnElement[bool], limit: int | None = None, relation: str | None = None
    ) -> list[Publication]:
        """Newest first. With `relation`, each has that entry alone."""
        query = select(publications).where(in_catalog(publications, self._owner), *conditions)
        query = query.order_by(publications.c.number.desc()).limit(limit)
        entries = select(published).where(published.c.publication.in_(query.with_only_columns(publications.c.number)))
        if relation:
            entries = entries.filter_by(relation=relation)
        with self._database.transaction(write=False) as connection:
            heads = connection.execute(query).mappings().all()
            relations: dict[int, dict[str, Entry]] = {head["number"]: {} for head in heads}
            for row in connection.execute(entries) if heads else ():
                before, staged, after = (each and Pointer(*each) for each in (row.before, row.staged, row.after))
                relations[row.publication][row.relation] = Entry(before, staged, after, row.node_id, row.inputs)
        return [_publication(head, dict(sorted(relations[head["number"]].items()))) for head in heads]

    def get(self, number: int) -> Publication | None:
        return next(iter(self._where(publications.c.number == number)), None)

    def pending(self, *, unclaimed: bool = False) -> list[Publication]:
        """This catalog's, or else those of format 1 that no catalog has claimed. Oldest first."""
        whose = publications.c.catalog_id == (None if unclaimed else self._owner.catalog_id)
        return self._where(publications.c.status == "pending", whose)[::-1]

    def latest(self, limit: int | None, *, own: bool = False) -> list[Publication]:
        """With `own`, only those that may be the owner's."""
        mine = [may_be_own(publications, publications.c.branch, self._owner)] if own else []
        return self._where(_REACHED_MAIN, *mine, limit=limit)

    def between(self, after: int, through: int) -> list[Publication]:
        """Oldest first."""
        return self._where(_REACHED_MAIN, publications.c.number > after, publications.c.number <= through)[::-1]

    def of_relation(self, name: str, limit: int | None) -> list[Publication]:
        numbers = select(published.c.publication).filter_by(relation=name)
        return self._where(_REACHED_MAIN, publications.c.number.in_(numbers), limit=limit, relation=name)

    def _entries(self, *conditions: ColumnElement[bool]) -> list[Moved]:
        """Newest first. It leaves out the rest of each publication, so a year of them fits in memory."""
        own = published.c
        query = select(own.relation, own.before, own.staged, own.after, publications.c.published_ms)
        query = query.where(
            publications.c.number == own.publication, in_catalog(publications, self._owner), *conditions
        )
        with self._database.transaction(write=False) as connection:
            return [
                Moved(
                    it.relation,
                    it.before and it.before[1],
                    it.staged and it.staged[1],
                    it.after and it.after[1],
                    it.published_ms,
                )
                for it in connection.execute(query.order_by(own.publication.desc()))
            ]

    def versions_from(self, branch_ids: Collection[str], since_ms: int) -> list[str]:
        """The locations in those branches' publications since then. Newest first."""
        found = self._entries(publications.c.branch_id.in_(branch_ids), publications.c.published_ms >= since_ms)
        return list(dict.fromkeys(location for each in found for location in each.locations))

    def moves_since(self, since_ms: int) -> list[Moved]:
        """And those that are pending."""
        return self._entries((publications.c.published_ms > since_ms) | (publications.c.status == "pending"))

    def moves_of(self, name: str) -> list[Moved]:
        return self._entries(published.c.relation == name)

    def was_built_by_owner(self, name: str) -> bool:
        """Whether the last node to have built it was of the owner's project, target and schema, for certain."""
        numbers = select(published.c.publication).where(published.c.relation == name, published.c.node_id.is_not(None))
        last = self._where(_REACHED_MAIN, publications.c.number.in_(numbers), limit=1, relation=name)
        owner = self._owner
        return any((it.project, it.target, it.schema) == (owner.project, owner.target, owner.schema) for it in last)

    def relation_names(self) -> list[str]:
        """One entry of each name tells that it is this catalog's, so a long history is not read."""
        names = select(published.c.relation).distinct().subquery()
        entries = select(published.c.relation).join(publications, publications.c.number == published.c.publication)
        ours = entries.where(published.c.relation == names.c.relation, in_catalog(publications, self._owner)).exists()
        return list(self._database.read(select(names.c.relation).where(ours)).scalars())

    def unsettled(self, branch_id: str) -> list[Publication]:
        """Those that the branch has yet to take as its base, oldest first."""
        waiting = (publications.c.branch_id == branch_id, ~publications.c.settled, publications.c.status != "pending")
        return self._where(*waiting)[::-1]

    def mark_settled(self, number: int) -> None:
        self._database.write(publications.update().filter_by(number=number).values(settled=True))


_REACHED_MAIN = publications.c.status != "abandoned"
_PLAIN = ("number", "branch_id", "branch", "published_ms", "tests", "held_back", "undoes", "status", "conflicts")


def _publication(head: RowMapping, relations: Mapping[str, Entry]) -> Publication:
    return Publication(
        **{key: head[key] for key in (*_PLAIN, "project", "target", "schema", "catalog_id")},
        origin=Origin(head["actor"], head["invocation_id"], head["git_commit"]),
        relations=relations,
        schemas={name: Change(*pair) for name, pair in head["schemas"].items()},
    )
