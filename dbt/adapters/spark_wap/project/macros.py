"""The macros behind a node's SQL."""

from collections.abc import Iterable
from typing import Any

from dbt.adapters.spark_wap.project.earlier_text import as_first_released
from dbt.wap.core.graph import reachable


def macro_texts(manifest: Any, macro_ids: Iterable[str]) -> list[str]:
    """Of these and of all that they call, in the order of their ids."""
    macros = manifest.macros
    called = reachable(macro_ids, lambda each: macros[each].depends_on.macros if each in macros else ())
    return [as_first_released(macros[each].macro_sql) for each in sorted(called) if each in macros]
