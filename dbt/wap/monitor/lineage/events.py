"""The events of a publication or a failure: one run for the whole, and inside it one for each relation.

A single run with every input and output would say that each table was built from all the others.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import RunFacet, error_message_run, job_type_job, parent_run, tags_run
from openlineage.client.uuid import generate_static_uuid

from dbt.wap.core.clock import now_ms
from dbt.wap.core.parallel import in_parallel
from dbt.wap.core.pointers import Pointer
from dbt.wap.core.project import Project
from dbt.wap.core.secrets import without_secrets
from dbt.wap.gate.outcome import Outcome
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.versions import is_file
from dbt.wap.monitor.lineage import datasets, findings
from dbt.wap.monitor.lineage.findings import Finding
from dbt.wap.monitor.lineage.parent import parent_facet
from dbt.wap.state.publications import Publication


@dataclass
class _Run:
    name: str
    failure: str | None = None
    tests: Sequence[Finding] = ()
    inputs: list[InputDataset] = field(default_factory=list)
    outputs: list[OutputDataset] = field(default_factory=list)


class Events:
    def __init__(self, lake: Lake, parent: parent_run.ParentRunFacet | None) -> None:
        self._lake, self._parent = lake, parent
        self._catalog = lake.settings.catalog
        self._namespace = os.environ.get("OPENLINEAGE_NAMESPACE") or "dbt"
        self._producer = f"urn:dbt-spark-wap:{version('dbt-spark-wap')}"

    def of_failure(self, text: str, outcome: Outcome | None) -> list[RunEvent]:
        """No dataset is named: the rows that failed are not main's."""
        settings = self._lake.settings
        whole = _Run(_job(settings.project, settings.target), text)
        if outcome is None:
            return self._events(whole, [], now_ms(), {}, str(os.urandom(16)))
        whole.tests = list(findings.on_branch(outcome).values())
        return self._events(whole, [], now_ms(), {"branch": outcome.branch.name}, str(os.urandom(16)))

    def of_publication(self, number: int, outcome: Outcome | None) -> list[RunEvent]:
        publication = self._lake.publications.get(number)
        if publication is None or publication.status == "pending":
            return []
        project = outcome.project if outcome else self._lake.projects.of_target()
        found = {**(findings.on_branch(outcome) if outcome else {}), **findings.in_log(publication, project)}
        tests: dict[str, list[Finding]] = defaultdict(list)
        for finding in found.values():
            for name in finding.subjects:
                tests[name].append(finding)
        landed = list(publication.relations)
        parts = [
            _Run(name, None, tests[name], inputs, outputs)
            for name, inputs, outputs in zip(
                landed,
                self._inputs(publication, project),
                in_parallel(lambda name: list(self._output(publication, name)), landed),
                strict=True,
            )
        ]
        whole = _Run(_job(publication.project, publication.target), _failure(publication), list(found.values()))
        whole.inputs = [each for part in parts for each in _as_tested(part)]
        parts += [_Run(name, f"Not published: {why}", tests[name]) for name, why in publication.held_back.items()]
        origin = publication.origin
        tags = {"publication": number, "branch": publication.branch, "undoes": publication.undoes}
        tags |= {"invocation_id": origin.invocation_id, "git_commit": origin.git_commit}
        return self._events(whole, parts, publication.published_ms, tags, f"{publication.catalog_id} {number}")

    def _version(self, pointer: Pointer | None) -> Metadata | None:
        return self._lake.storage.metadata_if_kept(pointer.location if pointer else None)

    def _output(self, publication: Publication, name: str) -> Iterator[OutputDataset]:
        entry = publication.relations[name]
        before, after = self._version(entry.before), self._version(entry.after)
        if after is not None:
            output = datasets.output_of(self._catalog, name, before, after)
            if publication.undoes is not None:  # It writes no row.
                output.outputFacets = {}
            yield output if entry.before else datasets.created(output)
        elif before is not None and entry.after is None:
            yield datasets.dropped(self._catalog, name, before)

    def _inputs(self, publication: Publication, project: Project) -> list[list[InputDataset]]:
        """For each relation. The log has the versions that a table was built from, and nothing for a view."""
        shown = {
            name: project.read_nodes(project.nodes[str(entry.node_id)].parents)
            for name, entry in publication.relations.items()
            if entry.node_id in project.nodes and entry.after and entry.after.kind == "view"
        }
        main = self._lake.catalog.main.get(project.relations(each for nodes in shown.values() for each in nodes))

        def one(node_id: str, location: str | None) -> InputDataset | None:
            node = project.nodes.get(node_id)
            if node is None or node.kind == "ephemeral":
                return None
            if node.relation is None:  # In another catalog.
                return InputDataset("dbt", node_id)
            if location and is_file(location) and (read := self._lake.storage.metadata_if_kept(location)):
                return datasets.input_of(self._catalog, node.relation, read)
            current = self._version(main.get(node.relation))
            return datasets.name_only(self._catalog, node.relation, current) if current else None

        def of(name: str) -> list[InputDataset]:
            read = {**dict.fromkeys(shown.get(name, ())), **publication.relations[name].inputs}
            named = {(each.namespace, each.name): each for key in sorted(read) if (each := one(key, read[key]))}
            return list(named.values())

        return in_parallel(of, publication.relations)

    def _events(
        self, whole: _Run, parts: Sequence[_Run], started_ms: int, tags: Mapping[str, object], key: str
    ) -> list[RunEvent]:
        """The same `key` and time give the same run ids, so two commands that end one publication report one run."""
        started, ended = _time(started_ms), _time(max(now_ms(), started_ms + 1))
        labels = [tags_run.TagsRunFacetFields(name, str(each), "DBT") for name, each in tags.items() if each]

        def pair(run: _Run, job: str, kind: str, parent: RunFacet | None) -> tuple[RunEvent, RunEvent]:
            run_id = str(generate_static_uuid(started, f"{key} {job}".encode()))

            def event(state: RunState, at: datetime, more: Mapping[str, RunFacet], **sides: Any) -> RunEvent:
                facets = {"tags": tags_run.TagsRunFacet(list(labels)), **({"parent": parent} if parent else {}), **more}
                job_type = job_type_job.JobTypeJobFacet("BATCH", "DBT", kind)
                return RunEvent(
                    eventType=state,
                    eventTime=at.isoformat(),
                    producer=self._producer,
                    run=Run(run_id, facets),
                    job=Job(self._namespace, job, {"jobType": job_type}),
                    **sides,
                )

            state = RunState.FAIL if run.failure else RunState.COMPLETE
            last = event(state, ended, _ending(run), inputs=run.inputs, outputs=run.outputs)
            return event(RunState.START, started, {}), last

        first, last = pair(whole, whole.name, "JOB", self._parent)
        own, root = (self._namespace, whole.name, first.run.runId), self._parent and self._parent.root
        parent = parent_facet(own, (root.job.namespace, root.job.name, root.run.runId) if root else own)
        inner = (each for part in parts for each in pair(part, f"{whole.name}.{part.name}", "MODEL", parent))
        return [first, *inner, last]


def _job(project: str, target: str) -> str:
    return f"dbt-wap.{project}.{target}"


def _time(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, timezone.utc)


def _failure(publication: Publication) -> str | None:
    if publication.status == "complete":
        return None
    fate = "stopped half way" if publication.status == "partial" else "was given up. Main is unchanged"
    return f"Publication {publication.number} {fate}. {next(iter(publication.held_back.values()), '')}".strip()


def _as_tested(part: _Run) -> Iterator[InputDataset]:
    """OpenLineage keeps a dataset's test results only where it is an input."""
    for each in part.outputs if part.tests else ():
        facets = {key: facet for key, facet in (each.facets or {}).items() if key in ("version", "symlinks")}
        assertions = findings.dataset_facet(part.tests)
        yield InputDataset(each.namespace, each.name, {"dataQualityAssertions": assertions}, facets=facets)


def _ending(run: _Run) -> dict[str, RunFacet]:
    facets: dict[str, RunFacet] = {"test": findings.run_facet(run.tests)} if run.tests else {}
    if run.failure:
        facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(_scrubbed(run.failure), "SQL")
    return facets


def _scrubbed(text: str) -> str:
    """dbt hides the values of these variables in its own log, which an event does not pass through."""
    hidden = (value for name, value in os.environ.items() if name.startswith("DBT_ENV_SECRET") and value.strip())
    for value in sorted(hidden, key=len, reverse=True):
        text = text.replace(value, "*****")
    return without_secrets(text)
