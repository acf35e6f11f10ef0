"""An OpenLineage receiver on loopback."""

import json
import os
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from tests.support.serving import InBackground

# The folder `spec` of OpenLineage's repository. No package has the schemas.
SPEC = os.environ.get("OPENLINEAGE_SPEC")


class Receiver(InBackground, ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.events, self.keys, self.status = [], set(), 200
        self.answering = threading.Event()
        self.answering.set()

    def endings(self):
        """The last event of each run since the last call, by the relation that it is about. The whole's is `""`."""
        events, self.events = self.events, []
        for event in events if SPEC else ():
            validate(event)
        runs = {}
        for event in events:
            runs.setdefault(event["run"]["runId"], []).append(event)
        for start, end in runs.values():
            assert (start["eventType"], start["outputs"], start["job"]) == ("START", [], end["job"])
            assert start["eventTime"] < end["eventTime"]
        found = {end["job"]["name"].removeprefix("dbt-wap.shop.prod").lstrip("."): end for _, end in runs.values()}
        assert len(found) == len(runs)
        return found


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.keys.add(self.headers["Authorization"])
        self.server.answering.wait()
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@cache
def _schema_file(url):
    name = url.rpartition("/")[2]
    return Resource.from_contents(json.loads(next(Path(SPEC).glob(f"**/{name}")).read_text()))


def validate(event):
    """The event and each of its facets, against the schema that it names."""
    if isinstance(event, dict) and (url := event.get("schemaURL") or event.get("_schemaURL")):
        checker = Draft202012Validator.FORMAT_CHECKER
        Draft202012Validator({"$ref": url}, registry=Registry(retrieve=_schema_file), format_checker=checker).validate(
            event
        )
    for part in event.values() if isinstance(event, dict) else event if isinstance(event, list) else ():
        validate(part)


def results_of(event):
    return {each["name"]: (each["status"], each["severity"]) for each in event["run"]["facets"]["test"]["tests"]}


def tags_of(event):
    return {each["key"]: each["value"] for each in event["run"]["facets"]["tags"]["tags"]}


def snapshots_of(datasets):
    """By the catalog's names."""
    return {
        each["facets"]["symlinks"]["identifiers"][0]["name"]: each["facets"].get("version", {}).get("datasetVersion")
        for each in datasets
    }
