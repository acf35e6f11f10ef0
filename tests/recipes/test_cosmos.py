"""On Airflow's own scheduler, one task at a time."""

import signal
import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.recipes.tools import Tools, recipe
from tests.servers.support.process import LOOPBACK, Server, free_port, wait_until
from tests.support.models import TABLE, append_outside, checks

pytestmark = pytest.mark.slow


class Airflow:
    def __init__(self, home):
        self.port = free_port()
        settings = {
            "CORE__LOAD_EXAMPLES": "false",
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "CORE__PARALLELISM": "1",
            "CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "CORE__EXECUTION_API_SERVER_URL": f"http://{LOOPBACK}:{self.port}/execution/",
            "API_AUTH__JWT_SECRET": "for-tests-" * 8,
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "3",
            "WORKERS__EXECUTION_API_TIMEOUT": "60",
            "COSMOS__ENABLE_TELEMETRY": "false",
            "COSMOS__CACHE_DIR": str(home / "cache"),
        }
        variables = {f"AIRFLOW__{name}": value for name, value in settings.items()}
        variables |= {"AIRFLOW_HOME": str(home), "SCARF_NO_ANALYTICS": "true"}
        self.home = home
        self.tools = Tools.install(home, "apache-airflow==3.3.2", "astronomer-cosmos==1.15.1", **variables)

    def __call__(self, *arguments):
        return self.tools.run("airflow", *arguments)

    def start(self, stack):
        api = ["api-server", "--apps", "execution", "--host", LOOPBACK, "--port", self.port]
        for command, port in ((api, self.port), (["scheduler", "--skip-serve-logs"], None)):
            server = stack.enter_context(Server(["airflow", *command], self.home, port, self.tools.variables))
            stack.callback(server.stop, signal.SIGTERM)  # It ends its workers.

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(sql, values).fetchall()

    def tasks_after(self, run):
        """Each task's state and number of tries, once the run has ended."""
        ended = "select 1 from dag_run where run_id = ? and state in ('success', 'failed')"
        wait_until(lambda: self.query(ended, run), f"the run {run}", seconds=1200)
        rows = self.query("select task_id, state, try_number from task_instance where run_id = ?", run)
        return {task.removeprefix("models."): (state, tries) for task, state, tries in rows}

    def announced(self):
        return self.query("select source_run_id, source_task_id from asset_event order by id")


@pytest.fixture
def airflow(pipeline, tmp_path_factory):
    airflow = Airflow(tmp_path_factory.mktemp("airflow"))
    (airflow.home / "dags").mkdir()
    (airflow.home / "dags" / "shop.py").write_text(recipe("Cosmos", pipeline))
    airflow("db", "migrate")
    airflow("dags", "reserialize")
    with ExitStack() as stack:
        airflow.start(stack)
        yield airflow


def test_a_run_publishes_once_and_a_failed_task_can_be_cleared(pipeline, airflow):
    airflow("dags", "trigger", "shop", "--run-id", "first")
    tasks = airflow.tasks_after("first")
    assert tasks == dict.fromkeys(["landed_model_build", "orders_model_build", "known_test", "publish"], ("success", 1))
    assert (pipeline.ids("a.orders"), airflow.announced()) == ([1], [("first", "publish")])

    append_outside(pipeline, "raw.events", 2)
    model = (pipeline.root / "models" / "orders.sql").read_text()
    pipeline.write({"models/orders.sql": f"{model} union all select null"})
    main = pipeline.main_state()
    airflow("dags", "trigger", "shop", "--run-id", "second")
    tasks = airflow.tasks_after("second")
    assert [tasks[name][0] for name in ("landed_model_build", "orders_model_build", "publish")] == [
        "success",
        "failed",
        "upstream_failed",
    ]
    assert airflow.announced() == [("first", "publish")]
    main.assert_unchanged()

    pipeline.write({"models/orders.sql": model})
    airflow("tasks", "clear", "shop", "--only-failed", "--yes")
    tasks = airflow.tasks_after("second")
    assert (tasks["landed_model_build"], tasks["orders_model_build"]) == (("success", 1), ("success", 2))
    assert pipeline.ids("a.orders") == pipeline.ids("a.landed") == [1, 2]
    assert airflow.announced() == [("first", "publish"), ("second", "publish")]
    assert len(pipeline.wap("log", "--published", "--json")) == 2 and pipeline.wap("branches", "--json") == []


@pytest.mark.parametrize("required", ["all", "selected"])
def test_a_test_through_a_view_waits_for_its_own_task_if_only_selected_tests_are_required(shop, required):
    """The commands of Cosmos' tasks, on a day when both sides of a relationship get a new row."""
    known = {"relationships": {"name": "known", "arguments": {"to": "ref('customers')", "field": "id"}}}
    models = {"customers": TABLE, "landed": TABLE, "orders": "select id from {{ ref('landed') }}"}
    shop.write({f"models/{name}.sql": sql for name, sql in models.items()})
    shop.write({"models/checks.yml": checks("orders", tests=[known])})
    shop.profile(require_tests=required)
    shop.dbt("build", ids=[1])

    def task(*command, ok=True):
        return shop.dbt(*command, ids=[1, 2], branch="run", ok=ok)

    first = task("build", "--select", "landed", "--exclude", "known", ok=required == "selected")
    assert ("The gate also ran" in first) == (required == "all")
    if required == "selected":
        for name in ("orders", "customers"):
            task("build", "--select", name, "--exclude", "known")
        task("test", "--select", "known")
        shop.wap("publish", "run")
        assert shop.ids("a.landed") == shop.ids("a.customers") == [1, 2]
