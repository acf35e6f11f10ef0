"""What the tables and views of a branch hold just now, in the terms of a receipt."""

from collections.abc import Callable, Collection, Mapping

from dbt.wap.core.pointers import Pointer
from dbt.wap.core.receipts import Content
from dbt.wap.iceberg.fingerprints import content_of
from dbt.wap.iceberg.storage import Storage

Locate = Callable[[Collection[str]], Mapping[str, Pointer]]


class Contents:
    def __init__(self, storage: Storage, locate: Locate) -> None:
        self.storage, self.locate = storage, locate
        self._known: dict[str, Content] = {}

    def at(self, location: str) -> Content:
        if location not in self._known:
            self._known[location] = content_of(self.storage, self.storage.metadata(location))
        return self._known[location]

    def of(self, names: Collection[str]) -> dict[str, Content]:
        return {name: self.at(each.location) for name, each in self.locate(names).items()} if names else {}

    def changed(self, expected: Mapping[str, Content]) -> list[str]:
        now = self.of(expected.keys())
        return sorted(name for name, each in expected.items() if not each.equals(now.get(name)))
