"""What tests found on the versions that were published or rejected, as OpenLineage's facets."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from openlineage.client.facet_v2 import data_quality_assertions_dataset, test_run

from dbt.wap.core.evidence import TestResult
from dbt.wap.core.project import Project
from dbt.wap.gate.outcome import Outcome
from dbt.wap.state.publications import Publication


@dataclass(frozen=True)
class Finding:
    name: str
    status: str
    failures: int
    blocking: bool
    is_waived: bool
    subjects: Collection[str]

    @property
    def severity(self) -> str:
        return "error" if self.blocking and self.status != "warn" else "warn"

    @property
    def note(self) -> str | None:
        return "Waived." if self.is_waived else None


def on_branch(outcome: Outcome) -> dict[str, Finding]:
    """Each test's last result, unless what it read has been rebuilt since. With those that only warn."""
    present, project = outcome.record.present, outcome.project

    def is_current(result: TestResult) -> bool:
        return all(present.get(name, version).data == version.data for name, version in result.reads.items())

    results = [*filter(is_current, outcome.record.results), *outcome.verdict.failed]
    return {
        each.test.id: Finding(
            each.test.name,
            each.status,
            each.failures,
            each.test.blocking,
            bool(each.waiver),
            project.subjects(each.test),
        )
        for each in results
    }


def in_log(publication: Publication, project: Project) -> dict[str, Finding]:
    """The tests that the gate required."""

    def subjects(test_id: str) -> Collection[str]:
        return project.subjects(project.tests[test_id]) if test_id in project.tests else ()

    return {
        each["id"]: Finding(
            each["name"], each["status"], each["failures"], True, bool(each["waiver"]), subjects(each["id"])
        )
        for each in publication.tests
    }


def run_facet(findings: Sequence[Finding]) -> test_run.TestRunFacet:
    return test_run.TestRunFacet(
        [
            test_run.TestExecution(
                name=each.name,
                status="pass" if each.status == "pass" else "fail",
                severity=each.severity,
                description=each.note,
                actual=None if each.status == "error" else str(each.failures),
            )
            for each in findings
        ]
    )


def dataset_facet(findings: Sequence[Finding]) -> data_quality_assertions_dataset.DataQualityAssertionsDatasetFacet:
    return data_quality_assertions_dataset.DataQualityAssertionsDatasetFacet(
        [
            data_quality_assertions_dataset.Assertion(
                assertion=each.name,
                name=each.name,
                success=each.status == "pass",
                severity=each.severity,
                description=each.note,
                actual=None if each.status == "error" else str(each.failures),
            )
            for each in findings
        ]
    )
