"""Stands in for SQLAlchemy, which takes most of a history's time, so that the real stores run on SQLite in memory.

It knows only what the stores use. Anything else is an AttributeError or an SQL error, never a wrong answer.
"""

import json
import re
import sqlite3
from collections import defaultdict, namedtuple
from contextlib import closing
from functools import cache, lru_cache, partial
from types import MappingProxyType, SimpleNamespace

import sqlalchemy

_encode = json.JSONEncoder(check_circular=False).encode
_decode = json.JSONDecoder().raw_decode


def _from_json(text):
    return _decode(text)[0] if isinstance(text, str) else text


# The stores ask the same things again and again, so a query is built once, and run again only after a write.
remembered = lru_cache(maxsize=20_000, typed=True)


class Expression:
    __hash__ = object.__hash__

    def __init__(self, sql, values=(), tables=(), name=None, read=None, write=None):
        self.sql, self.values, self.tables, self.name, self.read, self.write = sql, values, tables, name, read, write

    @remembered
    def _with(self, operator, other):
        if isinstance(other, Expression):
            return Expression(
                f"({self.sql} {operator} {other.sql})", self.values + other.values, self.tables + other.tables
            )
        return Expression(f"({self.sql} {operator} ?)", (*self.values, other), self.tables)

    def __eq__(self, other):
        return self._with("is" if other is None else "=", other)

    def __ne__(self, other):
        return self._with("is not" if other is None else "!=", other)

    @remembered
    def __invert__(self):
        return Expression(f"(not {self.sql})", self.values, self.tables)

    def in_(self, items, operator="in"):
        if isinstance(items, Select):
            return self._with(operator, items.scalar_subquery())
        return self._among(operator, tuple(items))

    @remembered
    def _among(self, operator, items):
        return Expression(f"({self.sql} {operator} ({','.join('?' * len(items))}))", self.values + items, self.tables)

    def not_in(self, items):
        return self.in_(items, "not in")

    def regexp_match(self, pattern):
        return self._with("regexp", pattern)

    @remembered
    def desc(self):
        return Expression(f"{self.sql} desc", self.values, self.tables)

    def label(self, name):
        return Expression(self.sql, self.values, self.tables, name, self.read)


_OPERATORS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "and": "and", "or": "or", "add": "+"}
for _name, _operator in {
    **{f"__{key}__": each for key, each in _OPERATORS.items()},
    "is_": "is",
    "is_not": "is not",
}.items():
    setattr(Expression, _name, lambda self, other, operator=_operator: self._with(operator, other))


class Parameter(str):
    """The name of a value that comes with the statement's execution."""


class Columns(SimpleNamespace):
    def __getitem__(self, name):
        return getattr(self, name)

    def __iter__(self):
        return iter(vars(self).values())


class Table:
    def __init__(self, real):
        self.name, self.c = real.name, Columns()
        for each in real.columns:
            is_json = isinstance(each.type, sqlalchemy.JSON)
            read = _from_json if is_json else bool if isinstance(each.type, sqlalchemy.Boolean) else None
            column = Expression(
                f'{real.name}."{each.name}"', (), (self,), each.name, read, _encode if is_json else None
            )
            setattr(self.c, each.name, column)
        self.columns = tuple(self.c)
        self.primary_key = [self.c[each.name] for each in real.primary_key]
        self.defaults = {each.name: each.default.arg for each in real.columns if each.default is not None}

    @remembered
    def insert(self):
        return Change(self, "insert")

    @remembered
    def update(self):
        return Change(self, "update")

    @remembered
    def delete(self):
        return Change(self, "delete")


class Statement:
    condition, bound, mentioned = "", (), ()

    def _but(self, **changes):
        other = object.__new__(type(self))
        other.__dict__ = {**self.__dict__, **changes}
        return other

    @remembered
    def where(self, *conditions):
        condition, bound, mentioned = self.condition, self.bound, self.mentioned
        for each in conditions:
            condition += f" and {each.sql}" if condition else f" where {each.sql}"
            bound += each.values
            mentioned += each.tables
        return self._but(condition=condition, bound=bound, mentioned=mentioned) if conditions else self

    @remembered
    def filter_by(self, **values):
        columns = vars(self.table.c)
        return self.where(*[columns[name] == value for name, value in values.items()])


class Select(Statement):
    joins, joined, grouping, order, most, only_distinct = "", (), "", "", "", ""

    def __init__(self, *items):
        self.shape = Shape(items)
        self.table = self.shape.tables[0]

    @remembered
    def with_only_columns(self, *items):
        return self._but(shape=Shape(items))

    def add_columns(self, *items):
        return self.with_only_columns(*self.shape.columns, *items)

    @remembered
    def join(self, table, on, kind="join"):
        return self._but(
            joins=f"{self.joins} {kind} {table.name} on {on.sql}", joined=(*self.joined, table), table=table
        )

    @remembered
    def order_by(self, *columns):
        return self._but(order=f" order by {', '.join([each.sql for each in columns])}") if columns else self

    @remembered
    def group_by(self, *columns):
        return self._but(grouping=f" group by {', '.join(each.sql for each in columns)}")

    @remembered
    def limit(self, most):
        return self._but(most="" if most is None else f" limit {most}")

    @remembered
    def distinct(self):
        return self._but(only_distinct="distinct ")

    def render(self, *, is_inner=False):
        """A subquery takes the other tables that its conditions name from the query around it."""
        tables = dict.fromkeys(self.shape.tables if is_inner else self.shape.tables + self.mentioned)
        sources = ", ".join([each.name for each in tables if each not in self.joined])
        ending = f"{self.joins}{self.condition}{self.grouping}{self.order}{self.most}"
        return f"select {self.only_distinct}{self.shape.sql} from {sources}{ending}"

    @remembered
    def scalar_subquery(self):
        return Expression(f"({self.render(is_inner=True)})", self.bound)

    @remembered
    def exists(self):
        return Expression(f"exists ({self.render(is_inner=True)})", self.bound)


@remembered
def _rendered(query):
    sql = query.render()
    return sql, set(re.findall(r"\bwap_\w+", sql))


class Shape:
    """The columns of a result."""

    def __init__(self, items):
        self.columns = [column for each in items for column in (each.columns if type(each) is Table else [each])]
        self.sql = ", ".join(each.sql for each in self.columns)
        self.tables = tuple(dict.fromkeys(table for each in self.columns for table in each.tables))
        self.names = tuple(each.name for each in self.columns)
        self.readers = [(index, each.read) for index, each in enumerate(self.columns) if each.read]


@cache
def _row_class(names):
    class Row(namedtuple("Row", names, rename=True)):
        _mapping = property(lambda self: dict(zip(names, self, strict=True)))

    return Row


class Change(Statement):
    assigned, shape = {}, None

    def __init__(self, table, verb):
        self.table, self.verb = table, verb

    def values(self, given=(), **values):
        return self._but(assigned={**self.assigned, **dict(given), **values})

    @remembered
    def returning(self, *columns):
        return self._but(shape=Shape(columns))

    def render(self, given):
        bound = [given[each] if type(each) is Parameter else each for each in self.bound]
        if self.verb == "delete":
            return f"delete from {self.table.name}{self.condition}", bound
        assigned = (
            {**self.table.defaults, **self.assigned, **given} if self.verb == "insert" else {**self.assigned, **given}
        )
        formulas = tuple([(name, each.sql) for name, each in self.assigned.items() if type(each) is Expression])
        sql, writers = _plan(self.table, self.verb, tuple(assigned), formulas, self.condition, self.shape)
        values = [write(assigned[name]) if write else assigned[name] for name, write in writers]
        if formulas:
            values = [part for each in values for part in (each.values if type(each) is Expression else [each])]
        return sql, values + bound


@remembered
def _plan(table, verb, names, formulas, condition, shape):
    """The statement, and how to store each value. Names that are no columns are those of parameters."""
    columns = vars(table.c)
    marks = {f'"{name}"': dict(formulas).get(name, "?") for name in names if name in columns}
    if verb == "insert":
        sql = f"insert into {table.name} ({', '.join(marks)}) values ({', '.join(marks.values())})"
    else:
        sql = f"update {table.name} set {', '.join(map(' = '.join, marks.items()))}{condition}"
    return sql + (f" returning {shape.sql}" if shape else ""), [
        (name, columns[name].write) for name in names if name in columns
    ]


class Rows(list):
    def all(self):
        return self

    def first(self):
        return self[0] if self else None


class Result:
    _mappings = None

    def __init__(self, shape, rows, rowcount=0):
        self._shape, self._rows, self.rowcount = shape, rows, rowcount
        if rows and shape.readers:
            self._rows = [list(each) for each in rows]
            for row in self._rows:
                for index, read in shape.readers:
                    if row[index] is not None:
                        row[index] = read(row[index])

    def __iter__(self):
        return map(_row_class(self._shape.names)._make, self._rows)

    def all(self):
        return list(self)

    def first(self):
        return next(iter(self), None)

    def mappings(self):
        if self._mappings is None:
            self._mappings = [MappingProxyType(dict(zip(self._shape.names, each, strict=True))) for each in self._rows]
        return Rows(self._mappings)

    def scalars(self):
        return Rows([each[0] for each in self._rows])

    def scalar(self):
        return self.scalars().first()

    def scalar_one(self):
        ((value, *_),) = self._rows
        return value


class Connection:
    def __init__(self, template):
        """It begins, and after each `clear` begins again, as a copy of that database file."""
        self.sqlite = sqlite3.connect(":memory:", isolation_level=None, cached_statements=1024)
        self.sqlite.create_function("regexp", 2, lambda pattern, text: text and bool(re.search(pattern, text)))
        with closing(sqlite3.connect(template)) as source:
            source.backup(self.sqlite)
        names = [name for (name,) in self.sqlite.execute("select name from sqlite_master where type = 'table'")]
        self._filled = [name for name in names if not self.sqlite.execute(f"select 1 from {name}").fetchone()]
        self.forget()

    def clear(self):
        for name in self._filled:
            self.sqlite.execute(f"delete from {name}")
        self.forget()

    def forget(self):
        self._results, self._readers = {}, defaultdict(list)

    def execute(self, statement, given=None):
        if type(statement) is Select:
            if (result := self._results.get(statement)) is None:
                sql, tables = _rendered(statement)
                rows = self.sqlite.execute(sql, statement.bound).fetchall()
                result = self._results[statement] = Result(statement.shape, rows)
                for name in tables:
                    self._readers[name].append(statement)
            return result
        if not self.sqlite.in_transaction:
            self.sqlite.execute("begin")
        rows, count = [], 0
        for each in given if isinstance(given, list) else [given or {}]:
            cursor = self.sqlite.execute(*statement.render(each))
            rows += cursor.fetchall()
            count += cursor.rowcount
        for reader in self._readers.pop(statement.table.name, ()) if count else ():
            self._results.pop(reader, None)
        return Result(statement.shape, rows, count)

    def end(self, *, keep):
        if self.sqlite.in_transaction:
            self.sqlite.execute("commit" if keep else "rollback")
            if not keep:
                self.forget()

    def scalars(self, statement):
        return self.execute(statement).scalars()

    def scalar(self, statement):
        return self.execute(statement).scalar()


class Leases:
    def __init__(self, held):
        self._held, self._own = held, set()

    def take(self, key):
        self._held.add(key)
        self._own.add(key)

    def is_held(self, key):
        return key in self._held

    def release_all(self):
        self._held -= self._own
        self._own.clear()


class Database:
    """One for all commands, which the world never interrupts inside a transaction but to kill them."""

    label = "in memory"

    def __init__(self, template):
        self._connection, self._depth, self._actions, self._held = Connection(template), 0, [], set()

    def clear(self):
        self._connection.clear()
        self._held.clear()

    def transaction(self, *, write=True):
        return self

    def __enter__(self):
        self._depth += 1
        return self._connection

    def __exit__(self, failure, *_):
        self._depth -= 1
        if not self._depth:
            self._connection.end(keep=not failure)
            actions, self._actions = self._actions, []
            for action in () if failure else actions:
                action()

    def read(self, query):
        return self._connection.execute(query)

    def write(self, statement, values=None):
        with self as connection:
            connection.execute(statement, values)

    def after_commit(self, action):
        self._actions.append(action)

    def leases(self):
        return Leases(self._held)

    def close(self):
        pass


class _Functions:
    def __getattr__(self, name):
        return partial(_call, name)


@remembered
def _call(name, column):
    return Expression(f"{name}({column.sql})", column.values, column.tables, name)


def stand_ins(modules):
    """What to put in place of each name that these modules have from SQLAlchemy."""
    tables = cache(Table)
    functions = [
        (sqlalchemy.select, remembered(Select)),
        (sqlalchemy.func, _Functions()),
        (sqlalchemy.bindparam, lambda name: Expression("?", (Parameter(name),))),
    ]
    for module in modules:
        for name, value in list(vars(module).items()):
            if isinstance(value, sqlalchemy.Table):
                yield module, name, tables(value)
            elif isinstance(value, tuple) and value and all(isinstance(each, sqlalchemy.Table) for each in value):
                yield module, name, tuple(map(tables, value))
            elif isinstance(value, sqlalchemy.ColumnElement):
                yield module, name, Expression(f"({value.compile(compile_kwargs={'literal_binds': True})})")
            yield from ((module, name, ours) for theirs, ours in functions if value is theirs)
