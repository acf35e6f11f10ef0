"""`adapter.wap` itself."""

from collections.abc import Mapping

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.adapters.spark_wap.jinja.merges import Merges
from dbt.adapters.spark_wap.jinja.quarantine import Quarantine
from dbt.adapters.spark_wap.jinja.refresh import Refreshes
from dbt.adapters.spark_wap.jinja.reuse import Reuse
from dbt.adapters.spark_wap.jinja.seeds import LoadedSeed, load_seed, stage_seed
from dbt.adapters.spark_wap.jinja.snapshots import Snapshots
from dbt.adapters.spark_wap.jinja.tables import Tables
from dbt.adapters.spark_wap.jinja.tests import GenericTests
from dbt.adapters.spark_wap.jinja.zones import Zones
from dbt.wap.core.sql import bare_query, quote_string
from dbt.wap.lake.published import published_sql
from dbt.wap.write.read_files import FileQuery, plan_files


class Toolkit:
    literal = staticmethod(quote_string)
    bare_query = staticmethod(bare_query)

    def __init__(self, context: NodeContext) -> None:
        self._context = context
        self._warnings: dict[str, object] = {}
        self.views_as = context.settings.views_as
        self.tables, self.merges = Tables(context), Merges(context)
        self.snapshots, self.zones = Snapshots(context), Zones(context)
        # The text of a test's macro is part of its stored definition, so `quality` keeps its name.
        self.quality, self.quarantine = GenericTests(context), Quarantine(context)
        self.reuse, self.refresh = Reuse(context.connections, self.quarantine), Refreshes(context)

    @user_errors()
    def is_spark_3(self) -> bool:
        is_remote = self._context.settings.server.is_remote
        return is_remote and self._context.session().version.startswith("3.")

    def warn_once(self, text: str) -> None:
        mine = object()
        if self._warnings.setdefault(text, mine) is mine:
            messages.warning(text)

    @user_errors()
    def load_seed(self) -> LoadedSeed:
        return load_seed(self._context.config, self._context.node)

    @user_errors()
    def stage_seed(self, loaded: LoadedSeed, view: BaseRelation) -> None:
        stage_seed(loaded, self._context.session(), view.render())

    @user_errors()
    def plan_files(self, path: str, file_format: str | None, options: Mapping[str, object]) -> FileQuery:
        return plan_files(self._context.session(), self._context.settings.root, path, file_format, options)

    @user_errors()
    def published(self, relation: BaseRelation) -> str | None:
        name = self._context.name_of(relation)
        return relation.render() if name is None else published_sql(self._context.workspace(), name)
