"""Tells which of the state database's catalogs a target means. A name does not: two catalogs may share one.

Nor does an address, since a server can move. So a new address is judged once, by the tables that are found there.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dbt.wap.catalogs.address import address_of
from dbt.wap.catalogs.protocol import Main
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import WapError
from dbt.wap.core.pointers import Pointer
from dbt.wap.core.settings import Address, Owner, Settings
from dbt.wap.database.base import Database
from dbt.wap.iceberg.storage import Storage, canonical, is_within
from dbt.wap.state.branches import BranchRegister
from dbt.wap.state.owners import known_addresses, note_address
from dbt.wap.state.publications import Publication, PublicationLog

_WITNESSES = 20


@dataclass(frozen=True)
class Ownership:
    settings: Settings
    database: Database
    main: Main
    storage: Storage

    def establish(self) -> Owner:
        catalog, address = self.settings.catalog, address_of(self.settings.catalog)
        found = known_addresses(self.database, catalog.name).get(address)
        if found is None or catalog.id not in (None, found):
            self.main.outline(self.settings.schema)  # A mistyped address must fail here, and not be remembered.
            with self.database.transaction():
                known = known_addresses(self.database, catalog.name)
                self._refuse_copy(address, known)
                found = catalog.id or known.get(address) or self._identify(address, known)
                note_address(self.database, catalog.name, address, found)
        owner = self.settings.owner_in(found)
        self._claim_journal(owner)
        return owner

    def _identify(self, address: Address, known: dict[Address, str]) -> str:
        verdicts = {
            each: self._is_same(address, [place for place in known if known[place] == each], each)
            for each in sorted(set(known.values()))
        }
        possible = [each for each, verdict in verdicts.items() if verdict is not False]
        name = self.settings.catalog.name
        fresh = f"{name}_{digest(address)[:6]}" if known else name  # Format 1's hashes hold the name.
        if not possible:
            return fresh
        if len(possible) == 1 and verdicts[possible[0]]:
            return possible[0]
        choices = "".join(f"\n  id: {each}   if it is {place}" for place, each in known.items() if each in possible)
        raise WapError(
            f"The state database already knows a catalog called {name}, and cannot tell whether {address} is the "
            "same one. Nothing was changed. Say which under `catalog` in the profile, for one command at least:"
            f"{choices}\n  id: {fresh}   if it is another, with branches and a history of its own"
        )

    def _is_same(self, address: Address, places: Sequence[Address], catalog_id: str) -> bool | None:
        """None if the evidence points both ways, or there is none."""
        alike = [each for each in places if each.type == address.type]
        if alike and address.type == "sql":
            return True
        if alike and all(each.ref != address.ref for each in alike):  # A Nessie branch shows its source's tables.
            return False
        same_server = any(address.server and each.server == address.server for each in alike)
        is_related = same_server or any(each.warehouse == address.warehouse != "" for each in places)
        log = PublicationLog(self.database, self.settings.owner_in(catalog_id))
        published = [each for each in log.latest(_WITNESSES) if each.catalog_id and each.relations]
        if self._holds_any(published):
            return True if is_related else None
        if published:
            return None if is_related else False
        if same_server:
            return True
        may_be_same_server = any(not address.server or not each.server for each in alike)
        return None if is_related or may_be_same_server else False

    def _holds_any(self, publications: Iterable[Publication]) -> bool:
        """Whether main has some version of a relation that these publications changed."""
        versions: dict[str, list[Pointer]] = {}
        for publication in publications:
            for name, entry in list(publication.relations.items())[:_WITNESSES]:
                versions.setdefault(name, [each for each in (entry.after, entry.before) if each])
        main = self.main.get(list(versions)[: 2 * _WITNESSES])
        return any(self._is_one_relation(now, then) for name, now in main.items() for then in versions[name])

    def _is_one_relation(self, now: Pointer, then: Pointer) -> bool:
        if not is_within(then.location, now.location.rpartition("/")[0]):  # Another catalog's may not be readable.
            return False
        earlier = self.storage.metadata_if_kept(then.location)
        return earlier is None or earlier.uuid == self.storage.metadata(now.location).uuid

    def _claim_journal(self, owner: Owner) -> None:
        """A publication that format 1 left pending is finished only on a catalog that it is seen to belong to."""
        log = PublicationLog(self.database, owner)
        for publication in log.pending(unclaimed=True):
            is_own = (publication.project, publication.target) == (owner.project, owner.target)
            if (is_own and lies_in(publication, self.settings.catalog.warehouse)) or self._holds_any([publication]):
                log.claim(publication.number)

    def _refuse_copy(self, address: Address, known: dict[Address, str]) -> None:
        """Iceberg's paths are absolute, so a copied SQLite catalog would write and delete in the original's tables."""
        if address.type != "sql" or not address.server:
            return
        pointers = self.main.read().relations.values()
        # Format 1 did not record where it was, but a copied warehouse has twins of the files that main points to.
        pairs = [(Path(canonical(each.location)), Path(address.warehouse)) for each in pointers]
        twins = [(file, warehouse.joinpath(*file.parts[-4:])) for file, warehouse in pairs if file.is_absolute()]
        others = [(Path(place.server), each) for place, each in known.items() if place.type == "sql" and place.server]
        originals = [
            *(file.parents[3] for file, twin in twins if _are_two(file, twin)),
            *(
                file
                for file, each in others
                if _are_two(file, Path(address.server))
                and (pointers or BranchRegister(self.database, self.settings.owner_in(each)).open())
            ),
        ]
        if originals:
            raise WapError(
                f"The catalog {address.server} is a copy, and its tables and branches are still those of "
                f"{originals[0]}. Using both would damage them, so nothing was changed.\n"
                "To start with an empty lake, delete the copy of the catalog and of its warehouse (by default, the "
                "folder `lake`). To share the original, set `catalog.uri` and `catalog.warehouse` to its paths."
            )


def _are_two(one: Path, other: Path) -> bool:
    return one != other and one.exists() and other.exists() and not one.samefile(other)


def lies_in(publication: Publication, warehouse: str) -> bool:
    pointers = [each for entry in publication.relations.values() for each in (entry.before, entry.after) if each]
    return not pointers or not warehouse or any(is_within(each.location, warehouse) for each in pointers)
