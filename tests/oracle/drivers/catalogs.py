"""Catalogs in dictionaries. What a branch or a publish does with them is still the product's code."""

import contextlib
from types import SimpleNamespace


class Server:
    """The requests of a lazy catalog that moves one pointer at a time, as Glue does."""

    has_views = True

    def __init__(self, driver, settings, *arguments):
        super().__init__(settings, *arguments)
        self._driver, self._main = driver, driver.servers[settings.properties["glue.id"]]

    def _schema_names(self):
        return sorted({name.partition(".")[0] for name in self._main})

    def _schema_properties(self, schema):
        return {} if schema in self._schema_names() else None

    def _relation_kinds(self, schema):
        return {name.partition(".")[2]: each.kind for name, each in self._main.items() if name.startswith(f"{schema}.")}

    def _pointer(self, name):
        return self._main.get(name)

    def _write_schema(self, *_):
        """A schema exists while it holds something."""

    _drop_schema = _write_schema

    def _write_relations(self, changes):
        for name, change in changes.relations.items():
            self._driver.before_swap()
            if self._main.get(name) != change.before:
                raise self._driver.product.ConflictError([name])
            self._main.pop(name) if change.after is None else self._main.update({name: change.after})

    def close(self):
        pass


def keep_pointers_in_memory(driver, database, catalogs):
    """`catalogs` will hold the relations and schemas of each JDBC catalog, by its annex and name."""
    outside = SimpleNamespace(transaction=lambda **_: contextlib.nullcontext())

    def create(self, annex, catalog_name, options):
        self.database, self.catalog_name, self._options = outside, catalog_name, options
        self._rows, self._schemas = catalogs.setdefault((annex.schema, catalog_name), ({}, {}))

    def read(self, schema=None):
        rows = (
            {name: each for name, each in self._rows.items() if name.startswith(f"{schema}.")} if schema else self._rows
        )
        schemas = {name: each for name, each in self._schemas.items() if schema in (None, name) and name[:2] != "__"}
        return driver.product.Listing(dict(rows), schemas)

    def get(self, names):
        rows = self._rows
        return {name: rows[name] for name in names if name in rows}

    def apply(self, changes):
        for held, part in ((self._rows, changes.relations), (self._schemas, changes.schemas)):
            for name, change in part.items():
                if change.after is None:
                    held.pop(name, None)
                else:
                    held[name] = change.after

    database.annex = lambda name, create: SimpleNamespace(database=database, schema=name)
    database.drop_annex = lambda name: None
    methods = {"__init__": create, "read": read, "get": get, "apply": apply, "create_layout": lambda self: None}
    for name, method in {**methods, "exclusively": lambda self: contextlib.nullcontext()}.items():
        driver.patch(driver.product.JdbcPointers, name, method)
