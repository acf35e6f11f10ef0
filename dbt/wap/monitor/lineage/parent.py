"""The scheduler's run that started this command, from the variables that OpenLineage's integrations share."""

import json
import os

from openlineage.client.facet_v2 import parent_run as facet

from dbt.wap.core.errors import Notify

_CONTEXT, _PARENT, _ROOT = "OPENLINEAGE_CONTEXT", "OPENLINEAGE_PARENT_ID", "OPENLINEAGE_ROOT_PARENT_ID"

RunName = tuple[str, str, str]  # The job's namespace, its name, and the run's id.


def parent_run(notify: Notify) -> facet.ParentRunFacet | None:
    try:
        if context := os.environ.get(_CONTEXT):
            parent = json.loads(context)["parent"]
            return parent_facet(_from_json(parent), _from_json(parent.get("root") or parent))
        if text := os.environ.get(_PARENT):
            return parent_facet(_from_text(text), _from_text(os.environ.get(_ROOT) or text))
    except (ValueError, KeyError, TypeError, AttributeError):
        form = "JSON with `parent.run.runId`, `parent.job.namespace` and `parent.job.name`"
        wanted = f"{_CONTEXT} must be {form}" if context else f"{_PARENT} and {_ROOT} must be NAMESPACE/JOB/RUN"
        notify(f"The OpenLineage events name no parent run: {wanted}, and a run's id is a UUID.")
    return None


def parent_facet(parent: RunName, root: RunName) -> facet.ParentRunFacet:
    top = facet.Root(facet.RootRun(root[2]), facet.RootJob(*root[:2]))
    return facet.ParentRunFacet(facet.Run(parent[2]), facet.Job(*parent[:2]), top)


def _from_json(part: dict[str, dict[str, object]]) -> RunName:
    return str(part["job"]["namespace"]), str(part["job"]["name"]), str(part["run"]["runId"])


def _from_text(text: str) -> RunName:
    namespace, job, run = text.rsplit("/", 2)  # A namespace may be a URL.
    return namespace, job, run
