"""A node or test that is about to run, and what is decided for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from dbt.wap.core.pointers import Change
from dbt.wap.core.receipts import Receipt, Why
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.branch import Branch

UNCHANGED = Why("unchanged", "nothing has changed")
# The parts of a definition, in the order in which a difference is reported.
PARTS = {
    "software": "the version of dbt, the adapter, Spark or Iceberg changed",
    "settings": "the settings or the time zone changed",
    "session": "what `on-run-start` sets has changed",
    "code": "its code changed",
    "seed": "its file changed",
    "expected": "what it expects has changed",
    "config": "its config changed",
    "macros": "its macros or hooks changed, or a variable in them",
}


@dataclass(frozen=True)
class Work:
    key: str  # A node's relation. A test's id, with what it is on.
    definition: Mapping[str, str] = field(default_factory=dict)
    outputs: Sequence[str] = ()  # Its own relation comes first.
    queries: Sequence[str] = ()  # Whatever it reads is in these, or in `declared`.
    fragments: Sequence[str] = ()  # SQL from its config, which cannot be analysed by itself.
    declared: Sequence[str] = ()  # For Python code, the relations that dbt knows it to read.
    accumulates: bool = False  # This run adds to the rows that its outputs have.
    stamps: bool = False  # The rows that it adds say when that was.
    insists: bool = False  # `reuse: true`.
    unsteady_views: Collection[str] = ()  # Their rows may change by themselves, the user says.
    bar: Why | None = None  # It always runs, and leaves no receipt.
    forced: Why | None = None  # It runs this time.
    refresh: Literal["full", "auto", "incremental"] = "full"
    unrefreshable: Why | None = None  # It asks for a refresh, and its config rules one out.
    has_opaque_hooks: bool = False  # They may write, or do something else each time.

    @property
    def may_refresh(self) -> bool:
        return self.refresh != "full" and not (self.bar or self.unrefreshable)


@dataclass(frozen=True)
class Decision:
    method: Literal["built", "reused", "promoted", "refreshed", "refused"]
    why: Why = UNCHANGED
    receipt: Receipt | None = None  # The one that matched or, for a build, the last.
    donor: Branch | None = None  # A build has one if a refresh is to start from that branch's table.
    # What to adopt. A version that has the location of the one before it is new, and has yet to be written.
    versions: Mapping[str, Change[Metadata]] = field(default_factory=dict)

    @property
    def is_spared(self) -> bool:
        return self.method in ("reused", "promoted")

    @property
    def message(self) -> str:
        if self.is_spared:
            return f"REUSED from {self.donor.name}" if self.donor else "REUSED"
        return f"built, as {self.why.text}"

    def to_json(self) -> dict[str, str]:
        origin = {"branch": self.donor.name} if self.donor else {}
        return {"method": self.method, "reason": self.why.code, "detail": self.why.text, **origin}


OFF = Decision("built", Why("off", "reuse is off"))
