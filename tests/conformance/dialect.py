"""Many fixtures of dbt's suite are written for PostgreSQL. This respells them, and touches no assertion."""

import re
from pathlib import Path

import pytest

_SPELLINGS = {
    r"\btext\b": "string",
    r"\btimestamp without time zone\b": "timestamp",
    r"\bdouble precision\b": "double",
    r"\binterval '1 (\w+)'": r"interval 1 \1",
    r"\bset session time zone\b": "set time zone",
    r"\bcurrent_setting\('timezone'\)": "current_timezone()",
    r"\btarget\.dbname\b": "target.database",
    # Spark does not read text as a date in an insert.
    r", ?('\d{4}-\d\d-\d\d')\)": r", date \1)",
    r", ?('\d{4}-\d\d-\d\d [\d:]+')\)": r", timestamp \1)",
    # Iceberg has column defaults only from format version 3, and Spark cannot set them.
    r" default (null|'\w+')": "",
}


def to_spark(text):
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text, flags=re.IGNORECASE)
    return text


class Respelt:
    """Respells the project's files, and the SQL that the test runs itself."""

    def respell(self, text):
        return to_spark(text)

    @pytest.fixture(scope="class")
    def project(self, project):
        root = Path(project.project_root)
        for path in [*root.rglob("*.sql"), *root.rglob("*.yml")]:
            path.write_text(self.respell(path.read_text(encoding="utf-8")), encoding="utf-8")
        run_sql = project.run_sql
        project.run_sql = lambda sql, fetch=None: run_sql(re.sub(r'"(\w+)"', r"`\1`", self.respell(sql)), fetch)
        return project
