"""Random queries of every shape that can be refreshed, and of a few that cannot. Each has one right answer."""

import itertools
from dataclasses import dataclass

SOURCES = ("s0", "s1", "s2")
COLUMNS = {"id": "int", "k": "int", "g": "text", "v": "int", "d": "date", "f": "float", "tags": "list"}
EXPRESSIONS = {
    "int": [
        ("{} % 3", "int"),
        ("{} + 1", "int"),
        ("coalesce({}, 0)", "int"),
        ("nullif({}, 1)", "int"),
        ("cast({} as string)", "text"),
        ("case when {} between 1 and 2 then 'a' end", "text"),
        ("array({}, 1)", "list"),
    ],
    "text": [("upper({})", "text"), ("coalesce({}, 'a')", "text"), ("length({})", "int")],
    "date": [("date_add({}, 1)", "date"), ("trunc({}, 'week')", "date"), ("day({})", "int")],
    "float": [("{} * 2", "float"), ("cast({} as string)", "text")],
    "list": [("size({})", "int"), ("transform({}, x -> x + 1)", "list")],
}
CONDITIONS = {
    "int": ["{} > 0", "{} is null", "{} is not null", "not {} <=> 2", "coalesce({}, 0) < 3"],
    "text": ["{} <> 'b'", "{} is not null", "coalesce({}, 'a') = 'a'"],
    "date": ["{} > date '2024-01-01'", "{} is not null"],
    "float": ["{} < 2", "{} is not null"],
    "list": ["size({}) > 0"],
}
AGGREGATES = {
    "int": [("sum({})", "int"), ("count(distinct {})", "int"), ("max({})", "int"), ("median({})", "float")],
    "text": [
        ("min({})", "text"),
        ("count(distinct {})", "int"),
        ("array_join(sort_array(collect_list({})), '')", "text"),
    ],
    "date": [("max({})", "date"), ("count({})", "int")],
    "float": [("max({})", "float"), ("count({})", "int")],
    "list": [("max({})", "list")],
}
KEYS = ("int", "text", "date")
MOST_COLUMNS = 6


@dataclass
class Relation:
    name: str  # Fit to follow `from`.
    columns: dict

    def of(self, *kinds):
        return [name for name, kind in self.columns.items() if kind in kinds]


class Queries:
    """It writes the models of one project."""

    def __init__(self, draw):
        self.draw, self.numbers = draw, itertools.count()
        self.files, self.shapes = {}, {}
        self.shallow = []  # Joins of the others would make too many rows.

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def model(self, depth):
        self.ctes, self.used = [], set()
        sql, columns = self.query(depth)
        name = self.name("m")
        layout = {}
        if self.draw.random() < 0.25 and (keys := Relation("", columns).of("date", "int")):
            layout[self.draw.choice(["partition_by", "sort_by"])] = self.draw.choice(keys)
        layout["tblproperties"] = self.draw.choice(
            [
                {},
                {},
                {"format-version": "3"},
                *({"format-version": it, "write.merge.mode": "merge-on-read"} for it in "23"),
            ]
        )
        self.write(name, sql, materialized="table", refresh="auto", **layout)
        self.shapes[name] = self.used
        self.shallow += [Relation(f"{{{{ ref('{name}') }}}}", columns)] * (depth == 1)

    def write(self, name, sql, **config):
        head = "with " + ",\n".join(f"{it.name} as ({text})" for it, text in self.ctes) + "\n" if self.ctes else ""
        self.files[f"models/{name}.sql"] = f"{{{{ config(**{config!r}) }}}}\n{head}{sql}"

    def relation(self, depth):
        draw = self.draw
        if self.ctes and draw.random() < 0.2:
            return draw.choice(self.ctes)[0]
        if depth <= 0:
            if self.shallow and draw.random() < 0.15:
                self.used.add("chain")
                return draw.choice(self.shallow)
            return Relation(f"{{{{ source('raw', '{draw.choice(SOURCES)}') }}}}", COLUMNS)
        self.used.add(way := draw.choice(["subquery", "subquery", "cte", "cte", "cte", "view", "ephemeral"]))
        if way in ("view", "ephemeral"):
            outer, self.ctes, name = self.ctes, [], self.name(way[0])
            sql, columns = self.query(depth)
            self.write(name, sql, materialized=way)
            self.ctes = outer
            return Relation(f"{{{{ ref('{name}') }}}}", columns)
        sql, columns = self.query(depth)
        if way == "subquery":
            return Relation(f"({sql})", columns)
        self.ctes.append((Relation(self.name("w"), columns), sql))
        return self.ctes[-1][0]

    def query(self, depth):
        common = [self.project, self.explode, self.union, self.distinct, self.subquery, *[self.group, self.window] * 2]
        shape = self.draw.choice([*common, *[self.join] * 4] * 4 + [self.set_operation] * 2 + [self.whole])
        self.used.add(shape.__name__)
        return shape(self.relation(depth - 1), depth - 1)

    def listed(self, pairs):
        named = {self.name("c"): pair for pair in pairs}
        return ", ".join(f"{sql} as {name}" for name, (sql, _) in named.items()), {k: it[1] for k, it in named.items()}

    def some(self, relation, alias="x", most=MOST_COLUMNS, kinds=tuple(EXPRESSIONS)):
        names = relation.of(*kinds) or list(relation.columns)
        picked = self.draw.sample(names, min(len(names), self.draw.randint((most + 1) // 2, most)))
        return [(f"{alias}.{each}", relation.columns[each]) for each in picked]

    def derived(self, pairs, chance=0.25):
        changes = (
            self.draw.choice(EXPRESSIONS[kind]) if self.draw.random() < chance else ("{}", kind) for _, kind in pairs
        )
        return [(form.format(sql), kind) for (sql, _), (form, kind) in zip(pairs, changes, strict=True)]

    def condition(self, pairs):
        sql, kind = self.draw.choice(pairs)
        return self.draw.choice(CONDITIONS[kind]).format(sql)

    def where(self, pairs, chance=0.25, word="where"):
        return f" {word} {self.condition(pairs)}" if self.draw.random() < chance else ""

    def project(self, source, depth):
        listed, columns = self.listed(self.derived(self.some(source), 0.5))
        return f"select {listed} from {source.name} x{self.where(self.some(source), 0.7)}", columns

    def explode(self, source, depth):
        ((sql, kind),) = self.some(source, most=1, kinds=["list"])
        array, made = (sql, "int") if kind == "list" else (f"array({sql}, null)", kind)
        listed, columns = self.listed([*self.some(source, most=3), ("e.item", made)])
        outer = self.draw.choice(["", "outer "])
        return f"select {listed} from {source.name} x lateral view {outer}explode({array}) e as item", columns

    def alike(self, source, depth, operator):
        other, pairs = self.relation(self.draw.randint(0, depth)), self.some(source, most=4)
        twins = [f"y.{self.draw.choice(other.of(kind))}" if other.of(kind) else "null" for _, kind in pairs]
        listed, columns = self.listed(pairs)
        return f"select {listed} from {source.name} x {operator} select {', '.join(twins)} from {other.name} y", columns

    def union(self, source, depth):
        return self.alike(source, depth, "union all")

    def set_operation(self, source, depth):
        return self.alike(source, depth, self.draw.choice(["union", "except", "except all", "intersect"]))

    def link(self, one, other):
        kinds = [each for each in KEYS if one.of(each) and other.of(each)]
        if not kinds:
            return f"cast(x.{next(iter(one.columns))} as string) = cast(y.{next(iter(other.columns))} as string)"
        kind = self.draw.choice(kinds)
        left, right = f"x.{self.draw.choice(one.of(kind))}", f"y.{self.draw.choice(other.of(kind))}"
        left = f"{left} % 4" if kind == "int" and self.draw.random() < 0.15 else left
        return f"{left} {self.draw.choice(['=', '=', '=', '<=>'])} {right}"

    def join(self, source, depth):
        draw, other = self.draw, self.relation(self.draw.randint(0, depth))
        kind = draw.choice(["inner", "inner", "left", "left", "left", "right", "full", "full", "semi", "anti", "comma"])
        self.used.add(f"{kind} join")
        left, right = self.some(source, most=3), self.some(other, "y", most=3)
        on = self.link(source, other) + self.where(left + right, word="and")
        on += f" and {self.link(source, other).replace('<=>', '=').replace('=', draw.choice('=<'))}" * (
            draw.random() < 0.2
        )
        shown = left if kind in ("semi", "anti") else draw.choice([left + right] * 5 + [left, right])
        if kind == "full" and draw.random() < 0.5 and left[0][1] == right[0][1]:
            shown = [(f"coalesce({left[0][0]}, {right[0][0]})", left[0][1]), *shown[1:]]
        listed, columns = self.listed(self.derived(shown, 0.1))
        if kind == "comma":
            return f"select {listed} from {source.name} x, {other.name} y where {on}", columns
        return f"select {listed} from {source.name} x {kind} join {other.name} y on {on}{self.where(shown)}", columns

    def subquery(self, source, depth):
        other, pairs = self.relation(self.draw.randint(0, depth)), self.some(source)
        link, way = self.link(source, other), self.draw.choice(["exists", "not exists", "in", "not in", "scalar"])
        where, (own, _, theirs) = "", link.replace("<=>", "=").partition(" = ")
        if way == "scalar":
            pairs = [*pairs, (f"(select count(*) from {other.name} y where {own} = {theirs})", "int")]
        elif way.endswith("in"):
            where = f" where {own} {way} (select {theirs} from {other.name} y)"
        else:
            link += self.where(self.some(other, "y"), word="and")
            where = f" where {way} (select 1 from {other.name} y where {link})"
        listed, columns = self.listed(pairs)
        return f"select {listed} from {source.name} x{where}", columns

    def group(self, source, depth):
        by = self.derived(self.some(source, most=2, kinds=KEYS + ("float",) * (self.draw.random() < 0.2)), 0.2)
        forms = [(self.draw.choice(AGGREGATES[kind]), sql) for sql, kind in self.some(source, most=2)]
        shown = by if self.draw.random() < 0.9 else by[:1]
        listed, columns = self.listed(
            [*shown, ("count(*)", "int"), *((it.format(sql), kind) for (it, kind), sql in forms)]
        )
        having = " having count(*) > 1" * (self.draw.random() < 0.2)
        groups = ", ".join(sql for sql, _ in by)
        return f"select {listed} from {source.name} x{self.where(self.some(source))} group by {groups}{having}", columns

    def distinct(self, source, depth):
        listed, columns = self.listed(self.derived(self.some(source, most=3)))
        return f"select distinct {listed} from {source.name} x", columns

    def window(self, source, depth):
        by, pairs = self.derived(self.some(source, most=2, kinds=KEYS), 0.1), self.some(source, most=3)
        (value, kind), partition = pairs[0], "partition by " + ", ".join(sql for sql, _ in by)
        whole_order = ", ".join(f"x.{each}" for each in source.columns)  # So that only equal rows tie.
        function = self.draw.choice(
            [
                (f"row_number() over ({partition} order by {whole_order})", "int"),
                (f"rank() over ({partition} order by {value} desc)", "int"),
                (f"lag({value}) over ({partition} order by {whole_order})", kind),
                (f"count(*) over ({partition} order by {value})", "int"),
                (f"max({value}) over ({partition})", kind),
            ]
        )
        listed, columns = self.listed([*(by if self.draw.random() < 0.8 else []), *pairs, function])
        sql = f"select {listed} from {source.name} x"
        is_cut = function[1] == "int" and self.draw.random() < 0.4
        return f"select * from ({sql}) where {list(columns)[-1]} = 1" if is_cut else sql, columns

    def whole(self, source, depth):
        """Any row of these may change with any other."""
        pairs = self.some(source, most=2, kinds=KEYS)
        way, order = self.draw.choice(["limit", "total", "rank", "rollup"]), ", ".join(sql for sql, _ in pairs)
        shown = {"total": [("count(*)", "int")], "rank": [*pairs, (f"rank() over (order by {order})", "int")]}
        listed, columns = self.listed(shown.get(way, pairs + [("count(*)", "int")] * (way == "rollup")))
        tail = {"limit": f" order by {order} limit 4", "rollup": f" group by rollup({order})"}.get(way, "")
        return f"select {listed} from {source.name} x{tail}", columns
