"""The project as one user has it at one moment, and dbt's graph and selectors over it."""

from functools import cached_property

from tests.oracle.script import Check

VERBS = {"seed": "seed", "snapshot": "snapshot"}


class Checkout:
    def __init__(self, history, schema, edits, removed):
        self.history, self.schema = history, schema
        self.everything = {each.name: each for each in history.nodes}
        self.nodes = {name: each for name, each in self.everything.items() if name not in removed}
        self.limits = {each.name: edits.get(each.name, each.limit) for each in history.checks}
        self.checks = {
            each.name: each
            for each in history.checks
            if self.limits[each.name] is not None and removed.isdisjoint(each.on)
        }
        self.limits = {name: self.limits[name] for name in self.checks}
        self.relations = {name: self._relation(each) for name, each in self.everything.items()}

    def _relation(self, node):
        if node.kind == "ephemeral":
            return None
        if node.kind == "source":
            return f"{self.schema}.{node.reads[0]}" if node.reads else f"raw.{node.name}"
        return f"logs_{self.schema}.{node.name}" if node.unbranched else f"{self.schema}.{node.name}"

    def limits_under(self, loose):
        return {name: 1 if loose and self.checks[name].by_var else limit for name, limit in self.limits.items()}

    def hook_table(self, node):
        if node.hook in ("copy", "pre-copy"):
            return self.relations[node.into] if node.into else f"{self.schema}.{node.name}_copy"
        return f"{self.schema}.{node.name}_mark" if node.hook == "watermark" else None

    @property
    def end_table(self):
        return f"{self.schema}.run_log"

    def failures_table(self, check):
        return f"{self.schema}_dbt_test__audit.{check.name}"

    def sifter(self, node):
        return next((each for each in self.checks.values() if each.quarantines and each.on == (node.name,)), None)

    def parents(self, item):
        """Those that dbt knows of."""
        if isinstance(item, Check):
            return item.on
        return () if item.typed or item.kind == "source" else item.reads

    def named(self, names):
        """The relations in the compiled SQL of a query on these nodes."""
        found = set()
        for name in names:
            found |= {self.relations[name]} if self.relations[name] else self.named(self.everything[name].reads)
        return found

    def sql(self, names):
        """The compiled SQL of that query."""
        parts = (self.relations[name] and f"lake.{self.relations[name]}" for name in names)
        inlined = (
            part or f"({self.sql(self.everything[name].reads)})" for name, part in zip(names, parts, strict=True)
        )
        return " union all ".join(f"select id, v from {each}" for each in inlined)

    def declared(self, name):
        """The relations that dbt knows a node to read."""
        parents = [self.nodes[each] for each in self.parents(self.nodes[name])]
        behind = (self.declared(each.name) for each in parents if each.kind in ("view", "ephemeral"))
        return {self.relations[each.name] for each in parents}.union(*behind)

    def scans(self, names, catalog):
        """Each table that a query on these nodes scans there. None stands for a relation that is missing."""
        for name in names:
            relation = self.relations[name]
            if relation is None:
                yield from self.scans(self.everything[name].reads, catalog)
            elif relation in catalog and catalog[relation].is_view:
                written = catalog[relation].writer.checkout
                yield from written.scans(written.everything[name].reads, catalog)
            else:
                yield relation if relation in catalog else None

    @cached_property
    def ancestors(self):
        found = {}
        for name, item in (*self.nodes.items(), *self.checks.items()):
            found[name] = {each for parent in self.parents(item) for each in (parent, *found[parent])}
        return found

    @cached_property
    def waits_in_build(self):
        """`dbt build` holds a node back for each test whose parents are all upstream of it."""
        found = {}
        for name in (*self.nodes, *self.checks):
            above = self.ancestors[name]
            if name in self.nodes:
                found[name] = above | {each.name for each in self.checks.values() if above.issuperset(each.on)}
            else:
                found[name] = above.union(*(found[each] for each in above))
        return found

    def _matching(self, selectors):
        names = set()
        for selector in selectors:
            name = selector.rstrip("+")
            if name in self.ancestors:
                names.add(name)
                if selector.endswith("+"):
                    names |= {each for each, above in self.ancestors.items() if name in above}
        return names | {each.name for each in self.checks.values() if not names.isdisjoint(each.on)}

    def select(self, verb, selectors, exclude=()):
        names = self._matching(selectors) if selectors is not None else set(self.ancestors)
        seeds = [each.name for each in self.nodes.values() if each.kind == "seed" and "seeds" in exclude]
        names -= self._matching([*exclude, *seeds]) | (self.checks.keys() if "tests" in exclude else set())
        return {name for name in names if verb in self._verbs(name)}

    def _verbs(self, name):
        if name in self.checks:
            return "build", "test"
        kind = self.nodes[name].kind
        return () if kind in ("source", "ephemeral") else ("build", VERBS.get(kind, "run"))

    def in_order(self, verb, names):
        """Each with those that it waits for."""
        waits = self.waits_in_build if verb == "build" else self.ancestors
        depth = {}
        for name in sorted(names, key=lambda each: len(waits[each])):
            depth[name] = 1 + max((depth[each] for each in waits[name] & names), default=0)
        ordered = sorted(sorted(names, reverse=self.history.backwards), key=depth.get)
        return [(name, waits[name] & names) for name in ordered]
