"""Spares dbt the work that it would repeat for each of the suite's commands, where it would take most of their time.

Only dbt's own work is remembered, and never the adapter's. tests/process/ and the demo run dbt as it is.
"""

import gc
from functools import cache, partial

from dbt.context import base as contexts
from dbt.parser import base as parsers
from dbt.parser.manifest import ManifestLoader
from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.dataclass_schema import dbtClassMixin
from dbt_common.tests import enable_test_caching


def speed_up_dbt():
    enable_test_caching()
    # Each command would make these anew, hundreds of times, and walk the stack to name a flag's module.
    contexts.get_context_modules = cache(contexts.get_context_modules)
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt.adapters.base.impl")
    ManifestLoader.macro_depends_on = _tracing_each_macro_once(ManifestLoader.macro_depends_on)
    parsers.RelationUpdate = _made_at_first_call(parsers.RelationUpdate)
    dbtClassMixin.validate = classmethod(_checking_each_value_once(dbtClassMixin.validate.__func__))
    # With dbt, pyspark and pyiceberg loaded, the default thresholds spend much of the rest on collecting nothing.
    gc.set_threshold(100_000, 20, 20)


def _tracing_each_macro_once(trace):
    """Which macros a macro calls follows from its text, the names of the others, and the order of dispatch."""
    known = {}

    def macro_depends_on(loader):
        macros = loader.manifest.macros
        calls = known.setdefault((frozenset(macros), repr(loader.root_project.dispatch)), {})
        fresh = [each for each in macros.values() if each.created_at >= loader.started_at]
        for each in fresh:
            if (called := calls.get((each.unique_id, each.macro_sql))) is not None:
                # dbt then takes it for one that partial parsing has kept.
                each.depends_on.macros, each.created_at = list(called), loader.started_at - 1
        trace(loader)
        calls.update({(each.unique_id, each.macro_sql): tuple(each.depends_on.macros) for each in fresh})

    return macro_depends_on


def _made_at_first_call(kind):
    """Each of dbt's parsers makes three contexts with every macro in them, though most have no file to parse."""

    def deferred(**arguments):
        make = cache(partial(kind, **arguments))
        return lambda *given: make()(*given)

    return deferred


def _checking_each_value_once(check):
    valid = set()

    def validate(cls, data):
        if (key := (cls, repr(data))) not in valid:
            check(cls, data)
            valid.add(key)

    return validate
