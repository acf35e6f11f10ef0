"""Describes a compiled node as the work that reuse decides on: all that defines its result, and what bars reuse."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from dbt.adapters.spark_wap.project.materializations import TABLE_KINDS, Materializations
from dbt.adapters.spark_wap.project.variables import values_named_in
from dbt.wap.core.digest import digest
from dbt.wap.core.errors import WapError
from dbt.wap.core.project import Project, quarantine_id
from dbt.wap.core.receipts import Why
from dbt.wap.core.sql import bare_query, without_comments
from dbt.wap.core.statements import split
from dbt.wap.core.words import some
from dbt.wap.lake.workspace import Workspace
from dbt.wap.reuse.environment import environment, source_digest
from dbt.wap.reuse.work import Work
from dbt.wap.spark.sessions.session import Session
from dbt.wap.write.quarantine import Rule

# No built-in macro lets these change a table.
_HARMLESS = frozenset(
    ["reuse", "refresh", "enabled", "tags", "docs", "meta", "group", "access", "grants", "freshness", "static_analysis"]
)
_SQL_CONFIGS = [
    "unique_key",
    "incremental_predicates",
    "predicates",
    "updated_at",
    "check_cols",
    "fail_calc",
    "warn_if",
    "error_if",
]
_PACKAGES = ("dbt-core", "dbt-adapters", "dbt-common", "dbt-spark")
_CHOICES = {"auto": None, "true": True, "false": False}
_REFRESHES: Mapping[str, Literal["full", "auto", "incremental"]] = {
    "full": "full",
    "auto": "auto",
    "incremental": "incremental",
}
# A row passes or fails these whatever the other rows and tables hold.
_ROW_RULES = ("not_null", "accepted_values", "wap_complete", "wap_range", "wap_pattern", "wap_expression")
_FULL_REFRESH = Why("full_refresh", "--full-refresh was given")
_UNLESS = ", and lacks `reuse: true`"


def _word(node: Any) -> str:
    given = node.config.get("reuse")
    return "auto" if given is None else str(given).lower()


def choice_of(node: Any) -> bool | None:
    """None for `auto`."""
    if (word := _word(node)) not in _CHOICES:
        raise WapError(f"`reuse` of {node.name} is {node.config.get('reuse')!r}. Set it to auto, true or false.")
    return _CHOICES[word]


def refresh_of(node: Any) -> Literal["full", "auto", "incremental"]:
    """A folder's setting is meant for its tables alone."""
    if node.resource_type != "model" or node.config.materialized not in TABLE_KINDS:
        return "full"
    given = node.config.get("refresh")
    word = ("full" if node.config.materialized == "table" else "auto") if given is None else str(given).lower()
    if word not in _REFRESHES:
        raise WapError(f"`refresh` of {node.name} is {given!r}. Set it to full, auto or incremental.")
    return _REFRESHES[word]


@dataclass(frozen=True)
class Compiled:
    """What the manifest does not hold of a node."""

    code: str = ""
    contents: object = None  # A seed's columns, or the rows and the query that a unit test expects.
    rules: Sequence[Rule] = ()


class Definitions:
    def __init__(
        self, manifest: Any, config: Any, workspace: Workspace, project: Project, session: Callable[[], Session]
    ) -> None:
        self._config, self._workspace, self._project = config, workspace, project
        self._materializations = Materializations(manifest, config)
        software = [*map(metadata.version, _PACKAGES), source_digest(Path(__file__).parents[1])]
        self._shared = environment(workspace.settings, session, software, config.flags)
        passing = [each.id for each in project.nodes.values() if each.kind in ("view", "ephemeral")]
        # These hold no rows, so what is said of them is meant of whatever reads through them.
        self._refusing = {each for each in {*passing} & manifest.nodes.keys() if _word(manifest.nodes[each]) == "false"}
        self._unsteady_views = project.relations(each for each in passing if self._refusal_in([each]))

    def _refusal_in(self, parents: Iterable[str]) -> Why | None:
        found = self._refusing and self._refusing & self._project.read_nodes(parents)
        names = sorted(self._project.nodes[each].selector for each in found)
        return Why("off", f"it reads {some(names)}, which has `reuse: false`") if names else None

    def work(self, node: Any, compiled: Compiled, *, full_refresh: bool) -> Work:
        choice, settings = choice_of(node), node.config.to_dict(omit_none=True)
        kind = {"unit_test": "unit", "test": "test"}.get(node.resource_type) or node.config.materialized
        made = self._materializations.of(kind, node.package_name, _strategy_macro(kind, settings))
        hooks = [each["sql"] for key in ("pre-hook", "post-hook") for each in settings.get(key, ())]
        hooks += filter(None, [settings.get("sql_header")])
        unseen = [*hooks, *self._materializations.called_in(hooks), *made.texts]
        is_sql = getattr(node, "language", "sql") == "sql" and bool(compiled.code)
        definition = {
            **self._shared,
            "code": digest(without_comments(compiled.code) if is_sql and kind != "view" else compiled.code),
            "seed" if kind == "seed" else "expected": digest(compiled.contents),
            "config": digest(_shaping(node, settings), [vars(each) for each in compiled.rules]),
            "macros": digest(made.digest, unseen and [unseen, values_named_in(unseen, self._config), settings["meta"]]),
        }
        parents = [f"select * from {each.arguments['to']}" for each in compiled.rules if "to" in each.arguments]
        fragments = [settings.get(key) for key in _SQL_CONFIGS]
        fragments += [[each.where, *each.arguments.values()] for each in compiled.rules]
        work = Work(
            key=node.unique_id,
            definition=definition,
            queries=[*([bare_query(compiled.code)] * is_sql), *parents],
            fragments=list(_texts(fragments)),
            insists=bool(choice),
            unsteady_views=self._unsteady_views,
            forced=_FULL_REFRESH if full_refresh else None,
            refresh=refresh_of(node),
            unrefreshable=_FULL_REFRESH if full_refresh else _unrefreshable(node, made.overridden, compiled.rules),
            has_opaque_hooks=not _are_plain(hooks),
        )
        is_test = kind in ("test", "unit")
        work = self._of_test(work, node, compiled) if is_test else self._of_relation(work, node, full_refresh)
        if choice is False:
            return replace(work, bar=Why("off", "it has `reuse: false`"))
        doubt = self._refusal_in(getattr(node.depends_on, "nodes", ())) or _doubt(node, hooks, made.overridden)
        if doubt and doubt.code == "hooks" and work.refresh != "full":  # They run, and a refresh needs a receipt.
            return replace(work, forced=work.forced or (None if choice else doubt))
        return replace(work, bar=work.bar or (None if choice else doubt))

    def _of_test(self, work: Work, node: Any, compiled: Compiled) -> Work:
        """Targets that share a catalog have the same tests, on other relations."""
        key = f"{node.unique_id} {digest(sorted(self._project.names(node.depends_on.nodes)))}"
        test, generic, bar = self._project.tests.get(node.unique_id), getattr(node, "test_metadata", None), None
        if test is not None and (not test.per_row or (generic and generic.name == "wap_timely")):
            bar = Why("always", "tests of a table's growth or age always run")
        elif test is not None and node.should_store_failures:
            bar = Why("always", "it stores its failures")
        return replace(work, key=key, queries=[*work.queries, *map(bare_query, _texts(compiled.contents))], bar=bar)

    def _of_relation(self, work: Work, node: Any, full_refresh: bool) -> Work:
        project, workspace, config = self._project, self._workspace, node.config
        name = str(project.nodes[node.unique_id].relation)
        outputs = [name, *project.relations([quarantine_id(node.unique_id)])]
        starts_afresh = full_refresh if config.full_refresh is None else config.full_refresh
        adds = config.materialized == "snapshot" or (config.materialized == "incremental" and not starts_afresh)
        accumulates = adds and getattr(workspace.pointers([name]).get(name), "kind", None) == "table"
        is_python = getattr(node, "language", "sql") == "python"
        read = [project.nodes[each] for each in project.read_nodes(node.depends_on.nodes)] if is_python else []
        bar = None
        if not workspace.is_branched(name):
            bar = Why("unbranched", "it is written straight to main")
        elif config.get("incremental_strategy") == "microbatch" and config.materialized == "incremental":
            bar = Why("clock", "the clock decides its batches")
        elif elsewhere := sorted(each.selector for each in read if each.relation is None and each.kind != "ephemeral"):
            bar = Why("unversioned", f"its Python code reads {some(elsewhere)}, outside this catalog")
        return replace(
            work,
            key=name,
            outputs=outputs,
            declared=sorted(project.relations(each.id for each in read)),
            accumulates=accumulates,
            stamps=config.materialized == "snapshot",
            bar=bar,
        )


def _doubt(node: Any, hooks: Sequence[str], overridden: Sequence[str]) -> Why | None:
    """A hook is not rendered to see what it does, as that could do it."""
    if getattr(node, "language", "sql") == "python":
        return Why("python", f"it is Python{_UNLESS}")
    if overridden:
        return Why("macros", f"it runs through an override, {some(overridden)}{_UNLESS}")
    return None if _are_plain(hooks) else Why("hooks", f"it has a hook that may write or has Jinja in it{_UNLESS}")


def _are_plain(hooks: Sequence[str]) -> bool:
    has_jinja = any(re.search(r"\{[{%]|\$\{", each) for each in hooks)
    return not has_jinja and all(it.words[0] in ("set", "reset", "use") for each in hooks for it in split(each))


def _unrefreshable(node: Any, overridden: Sequence[str], rules: Sequence[Rule]) -> Why | None:
    if getattr(node, "language", "sql") == "python":
        return Why("python", "it is Python, and only SQL can be refreshed")
    if overridden:
        return Why("macros", f"it runs through an override, {some(overridden)}, which a refresh would skip")
    if wide := [each.test for each in rules if each.kind not in _ROW_RULES]:
        return Why("quarantine", f"whether {some(wide)} quarantines a row depends on more than that row")
    return None


def _strategy_macro(kind: str, settings: Mapping[str, Any]) -> str:
    if kind == "incremental":
        return f"get_incremental_{(settings.get('incremental_strategy') or 'merge').replace('+', '_')}_sql"
    return f"snapshot_{str(settings.get('strategy')).rpartition('.')[2]}_strategy" if kind == "snapshot" else ""


def _shaping(node: Any, settings: Mapping[str, Any]) -> list[object]:
    found: list[object] = [{key: each for key, each in settings.items() if key not in _HARMLESS}]
    if any((settings.get("persist_docs") or {}).values()):
        found += [node.description, [(name, each.description) for name, each in node.columns.items()]]
    if (settings.get("contract") or {}).get("enforced"):
        columns = [(name, it.data_type, it.quote, it.constraints) for name, it in node.columns.items()]
        found += [columns, getattr(node, "constraints", None)]
    return found


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, tuple)):
        yield from (text for each in value for text in _texts(each))
