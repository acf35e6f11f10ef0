"""A dbt project in a folder, driven as a user drives it and read through a second client."""

import atexit
import hashlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import yaml
from click.testing import CliRunner
from dbt.adapters.factory import reset_adapters
from dbt.cli.main import dbtRunner
from dbt.contracts.graph.manifest import Manifest
from dbt_common.events.event_manager_client import cleanup_event_logger
from pyiceberg.catalog.sql import SqlCatalog

from dbt.adapters.spark_wap.cli.main import main as dbt_wap
from tests.support.spark import SPARK_SETTINGS

BIN = Path(sys.executable).parent


@dataclass
class Run:
    success: bool
    output: str
    results: dict

    def __contains__(self, text):
        return text in self.output


class Project:
    _variables = None

    def __init__(self, root):
        self.root = root
        self.configure()
        self.profile()

    def write(self, files):
        """Text is written as it is, and anything else as YAML. None removes the file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(textwrap.dedent(content) if isinstance(content, str) else yaml.safe_dump(content))

    def configure(self, **keys):
        self.write({"dbt_project.yml": {"name": "shop", "profile": "shop", **keys}})

    def profile(self, spark=None, **keys):
        prod = {
            "type": "spark_wap",
            "schema": "a",
            "server_side_parameters": {**SPARK_SETTINGS, **(spark or {})},
            **keys,
        }
        direct = {**prod, "wap": False, "branch": None, "publish": None}
        outputs = {"prod": prod, "dev": {**prod, "schema": "dev"}, "direct": direct}
        self.write({"profiles.yml": {"shop": {"target": "prod", "outputs": outputs}}})

    @property
    def _environment(self):
        return {"DBT_PROJECT_DIR": str(self.root), "DBT_PROFILES_DIR": str(self.root)}

    def dbt(self, *arguments, ok=True, branch=None, env=None, on_event=None, **variables):
        """Runs dbt in this process, on the shared JVM, and asserts that it succeeds or fails as `ok` says."""
        lines = []

        def listen(event):
            if event.info.level != "debug":
                lines.append(event.info.msg)
            if on_event:
                on_event(event)

        command = [*arguments, "--log-level", "none", "--log-level-file", "none", "--no-use-colors"]
        command += ["--vars", json.dumps(variables)] if variables else []
        if variables != self._variables:  # dbt would read its last parse, only to find that it is of no use.
            (self.root / "target" / "partial_parse.msgpack").unlink(missing_ok=True)
            self._variables = variables
        environment = {**self._environment, **({"DBT_WAP_BRANCH": branch} if branch else {}), **(env or {})}
        # Writing manifest.json, twice, would be a tenth of a small command. See `manifest`.
        unwritten = nullcontext() if arguments[0] in ("parse", "docs") else mock.patch.object(Manifest, "write")
        with mock.patch.dict(os.environ, environment), unwritten:
            result = dbtRunner(callbacks=[listen]).invoke(command)
        cleanup_event_logger()
        reset_adapters()  # dbt's own fixtures would take over this project's.
        output = "\n".join(
            lines if str(result.exception or "") in "\n".join(lines) else [*lines, str(result.exception)]
        )
        assert ok is None or result.success == ok, output[-3000:]
        assert "Traceback" not in output and "\tat " not in output, output
        return Run(result.success, output, self.results())

    def manifest(self):
        self.dbt("parse")
        return (self.root / "target" / "manifest.json").read_bytes()

    def results(self):
        file = self.root / "target" / "run_results.json"
        rows = json.loads(file.read_text())["results"] if file.exists() else []
        return {row["unique_id"].split(".")[2]: row for row in rows}

    def start(self, *arguments, program="dbt", env=None):
        """Runs a command in a process of its own."""
        process = subprocess.Popen(
            [str(BIN / program), *arguments],
            cwd=self.root,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # A job that a shell put in the background ignores Ctrl-C, and would pass that on.
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        )
        atexit.register(process.kill)  # A test that fails must leave nothing running.
        return process

    def wap(self, *arguments, code=0, typed=None):
        with mock.patch.dict(os.environ, self._environment):
            result = CliRunner().invoke(dbt_wap, arguments, input=typed, catch_exceptions=False)
        if arguments[0] in ("publish", "plan", "verify", "retired", "diff", "report"):  # They parse.
            reset_adapters()
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments and result.stdout else result.output

    def sql(self, statement, branch=None):
        """Rows as Spark gives them, sorted."""
        answer = self.wap("sql", statement, "--json", "--limit", "0", *(["--branch", branch] if branch else []))
        return sorted(map(tuple, answer["rows"]), key=repr)

    def last_branch(self):
        return self.wap("status", "--json")["branch"]

    def catalog(self):
        lake = self.root / "lake"
        lake.mkdir(exist_ok=True)
        return SqlCatalog("lake", uri=f"sqlite:///{lake}/catalog.db", warehouse=f"file://{lake}/warehouse")

    def table(self, name):
        return self.catalog().load_table(name)

    def rows(self, name, *columns, snapshot=None):
        """Main's rows as pyiceberg reads them, sorted."""
        rows = self.table(name).scan(snapshot_id=snapshot).to_arrow().to_pylist()
        return sorted((tuple(row[column] for column in columns or row) for row in rows), key=repr)

    def ids(self, name):
        return sorted((value for (value,) in self.rows(name, "id")), key=lambda value: (value is None, value))

    def pointers(self):
        """Every row of main's catalog: relations and schemas."""
        with closing(sqlite3.connect(self.root / "lake" / "catalog.db")) as database:
            relations = database.execute(
                "select table_namespace || '.' || table_name, metadata_location from iceberg_tables"
            )
            schemas = database.execute(
                "select namespace || ':' || property_key, property_value from iceberg_namespace_properties"
            )
            return dict([*relations, *schemas])

    def relations(self):
        return {name for name in self.pointers() if ":" not in name}

    def files(self):
        files = (path for path in (self.root / "lake" / "warehouse").rglob("*") if path.is_file())
        return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}

    def main_state(self):
        return MainState(self, self.pointers(), self.files())


@dataclass
class MainState:
    project: Project
    pointers: dict
    files: dict

    def assert_files_kept(self):
        assert self.files.items() <= self.project.files().items()

    def assert_unchanged(self):
        assert self.project.pointers() == self.pointers
        self.assert_files_kept()
