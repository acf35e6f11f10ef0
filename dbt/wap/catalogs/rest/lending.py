"""A catalog that owns the storage lends access only to the folders of its own tables.

So a table that is new on a branch lives in the folder of an empty *placeholder*, which the publish fills and renames.
And a table that is dropped is only renamed, as an undo could not reach its files otherwise.
"""

from collections.abc import Collection, Mapping

from dbt.wap.catalogs.rest.api import PLACEHOLDER, RENAME, RestApi, is_placeholder
from dbt.wap.catalogs.rest.hidden_names import HiddenName, hidden_name, parsed
from dbt.wap.catalogs.rest.loans import Loans
from dbt.wap.catalogs.rest.notes import Notes
from dbt.wap.catalogs.shared.http import ignoring
from dbt.wap.core.errors import ForbiddenError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Kind, Pointer
from dbt.wap.iceberg.metadata import Json

_COLUMN = {"id": 1, "name": "not_published_yet", "type": "string", "required": False}


class Lending:
    def __init__(self, api: RestApi, notes: Notes) -> None:
        self.api, self.notes, self.loans = api, notes, Loans(api, notes)
        self.hidden: dict[str, HiddenName] = {}  # Those that this process has come across.

    @property
    def can_rename(self) -> bool:
        """If not, a placeholder has its table's own name, and a drop is for good."""
        return self.api.supports(RENAME["table"])

    def visible(self, schema: str, tables: Collection[str], expected: Collection[str]) -> list[str]:
        """Those of a schema's tables that are not the adapter's own."""
        found = {table: hidden for table in tables if (hidden := parsed(table))}
        if not self.can_rename:  # A listing does not tell, so the likely ones are loaded.
            names = {*expected, *self.notes.all("in place")}
            likely = [each for each in tables if relation_name(schema, each) in names]
            answers = in_parallel(lambda each: self.api.load("table", relation_name(schema, each)), likely)
            for table, answer in zip(likely, answers, strict=True):
                if answer and is_placeholder(answer["metadata"]):
                    found[table] = HiddenName(table, "new", answer["metadata"]["properties"][PLACEHOLDER], 0)
        self.hidden.update({relation_name(schema, table): each for table, each in found.items()})
        return [each for each in tables if each not in found]

    def own(self, role: str) -> dict[str, HiddenName]:
        listed = list(self.hidden.items())
        return {name: each for name, each in listed if each.role == role and each.mark == self.notes.mark}

    def lenders(self, locations: Collection[str]) -> set[str]:
        """The names under which their tables were last seen."""
        return {self.loans.folders[folder] for each in locations if (folder := self.loans.folder_of(each))}

    def spares(self, branch: Mapping[str, Pointer]) -> dict[str, str]:
        """For each name that the branch lacks, a placeholder to use again: failed builds must not heap them up."""
        found = {relation_name(split_name(name)[0], each.stem): name for name, each in sorted(self.own("new").items())}
        if not (found := {name: each for name, each in found.items() if name not in branch}):
            return {}
        used = self.lenders([each.location for each in branch.values() if each.kind == "table"])
        return {name: each for name, each in found.items() if each not in used}

    def note_placeholder(self, name: str, folder: str) -> None:
        table = split_name(name)[1]
        self.hidden[name] = parsed(table) or HiddenName(table, "new", self.notes.mark, 0)
        self.loans.note_folder(folder, name)
        if not self.can_rename:
            self.notes.put("in place", name, True)

    def make_placeholder(self, name: str, location: str | None = None) -> Json:
        schema, table = split_name(name)
        creation = {
            "name": table,
            "schema": {"type": "struct", "schema-id": 0, "fields": [_COLUMN]},
            "partition-spec": {"spec-id": 0, "fields": []},
            "write-order": {"order-id": 0, "fields": []},
            "stage-create": False,
            "properties": {PLACEHOLDER: self.notes.mark},
        }
        creation |= {"location": location} if location else {}
        return dict(self.api.change("POST", self.api.schema_url(schema, "tables"), creation)["metadata"])

    def bring_out(self, holder: str, name: str) -> None:
        self.api.rename("table", holder, name)
        self.hidden.pop(holder, None)

    def drop(self, kind: Kind, name: str) -> None:
        if kind == "view" or not self.can_rename:
            try:
                return self.api.drop(kind, name)
            except ForbiddenError:  # Polaris drops no view unless it is told to allow purging.
                if not self.api.supports(RENAME[kind]):
                    raise
        self.api.rename(kind, name, new := hidden_name(name, "old", self.notes.mark))
        self.api.load(kind, new)
        return None

    def discard(self, name: str) -> None:
        """Drops a hidden table. One with an ordinary name is looked at again, as it may have been published."""
        if parsed(split_name(name)[1]) or is_placeholder((self.api.load("table", name) or {}).get("metadata", {})):
            with ignoring(404):
                self.api.drop("table", name)
        self.hidden.pop(name, None)

    def spark_options(self) -> Mapping[str, str]:
        return {"wap.lent": self.notes.mark, "wap.renames": str(self.can_rename).lower()}
