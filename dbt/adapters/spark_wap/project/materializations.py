"""The macros that build a node, and which of them are the project's own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from dbt.adapters.spark_wap.project.macros import macro_texts
from dbt.wap.core.digest import digest
from dbt.wap.core.graph import reachable

TABLE_KINDS = ("table", "materialized_view")  # They hold just what their query gives.

_TRIMS_ITSELF = re.compile(r"(delete\s+from|truncate\s+table)\s+\{\{-?\s*this\s*-?}}", re.IGNORECASE)
_BUILT_IN = ("dbt", "dbt_spark", "dbt_spark_wap")
_DISPATCHED = re.compile(r"^(?:default|spark|spark_wap)__")


def keeps_its_rows(config: Any) -> bool:
    """Whether a row, or a later version of it, is known to outlast the node's next run."""
    strategy = config.get("incremental_strategy") or "merge"
    only_adds = config.materialized == "incremental" and strategy in ("append", "merge")
    trims = any(_TRIMS_ITSELF.search(each.sql) for each in (*config.pre_hook, *config.post_hook))
    return (only_adds or config.materialized == "snapshot") and not trims


@dataclass(frozen=True)
class Materialization:
    digest: str
    overridden: Sequence[str]  # The names of the project's macros that take a part in it.
    texts: Sequence[str]  # Of those, with all that they call.


class Materializations:
    def __init__(self, manifest: Any, config: Any) -> None:
        self._manifest, self._config = manifest, config
        self._known: dict[tuple[str, ...], Materialization] = {}
        self._named: dict[str, list[Any]] = defaultdict(list)
        for macro in manifest.macros.values():
            self._named[_DISPATCHED.sub("", macro.name)].append(macro)

    def of(self, name: str, package: str, strategy: str) -> Materialization:
        """`strategy` is the macro that it looks up by name, if any."""
        if (key := (name, package, strategy)) not in self._known:
            self._known[key] = self._find(*key)
        return self._known[key]

    def _find(self, name: str, package: str, strategy: str) -> Materialization:
        macros, root = self._manifest.macros, self._config.project_name
        first = self._manifest.find_materialization_macro_by_name(root, name, "spark_wap")
        searched = {root, package, *(self._config.get_macro_search_order("dbt") or ())}

        def called(name: str) -> Iterable[str]:
            own = (each for each in self._named.get(name, ()) if each.package_name in _BUILT_IN)
            ids = (callee for each in own for callee in each.depends_on.macros if callee in macros)
            return (_DISPATCHED.sub("", macros[each].name) for each in ids)

        used = [
            each for name in sorted(reachable([first.name, strategy], called)) for each in self._named.get(name, ())
        ]
        ours = [each for each in used if each.package_name in _BUILT_IN]
        theirs = [
            it for it in used if it.package_name not in _BUILT_IN and (it is first or it.package_name in searched)
        ]
        texts = macro_texts(self._manifest, [each.unique_id for each in theirs])
        return Materialization(
            digest(sorted(each.macro_sql for each in ours), texts), [each.name for each in theirs], texts
        )

    def called_in(self, texts: Iterable[str]) -> list[str]:
        """The text of each macro that this Jinja may call."""
        names = {name for text in texts for name in re.findall(r"(\w+)\s*\(", text)}
        return macro_texts(self._manifest, [each.unique_id for name in names for each in self._named.get(name, ())])
