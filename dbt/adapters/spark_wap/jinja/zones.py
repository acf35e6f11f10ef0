"""Where the session's time zone would decide which rows a write replaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dbt.adapters.base.relation import BaseRelation

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.dbt_internals.messages import user_errors
from dbt.adapters.spark_wap.jinja.context import NodeContext
from dbt.wap.core.comparable import instant_in
from dbt.wap.core.errors import WapError
from dbt.wap.core.graph import reachable
from dbt.wap.core.sql import quote_string, tokenize
from dbt.wap.iceberg.layout import Layout, Term
from dbt.wap.write.windows import in_window

PROPERTY = "dbt.time-zone"
_UTC = re.compile(r"(Etc/)?(UTC|GMT)|Z|\+00:00")
_MAKES_AN_INSTANT = re.compile(r"(\w+_)?(timestamp(?!_ntz)|unixtime)\w*|date_trunc|dateadd")
_LONGEST_IN_DAYS = {"hour": 1, "day": 2, "month": 32, "year": 367}


@dataclass(frozen=True)
class Cut:
    """A table's partitions, which Iceberg cuts in UTC, beside what they would be in another zone."""

    zone: str
    unit: str
    column: str
    in_utc: Sequence[str]
    in_zone: Sequence[str]

    @property
    def reach(self) -> int:
        """No two rows of one partition are more microseconds apart."""
        return _LONGEST_IN_DAYS[self.unit] * 86_400_000_000


@dataclass(frozen=True)
class Zones:
    _context: NodeContext

    property_name = PROPERTY
    in_window = staticmethod(in_window)
    instant_in = staticmethod(instant_in)

    def _value(self, query: str) -> Any:
        return self._context.session().run(query).rows[0][0]

    @user_errors()
    def current(self) -> str:
        return str(self._value("select current_timezone()"))

    def is_utc(self, zone: str) -> bool:
        return _UTC.fullmatch(zone) is not None

    @user_errors()
    def reads_one_window(self, sql: str, start: datetime, end: datetime) -> bool:
        """Whether a microbatch's inputs are filtered, so that a row outside its window can come in no other batch.

        A model that spells the window in its own way may read a wider one on purpose. Outside UTC, and where there are
        timestamps, that cannot be told from one that the zone has shifted.
        """
        if str(start) in sql:
            return True
        names_window = "event_time_" in self._context.node.raw_code or all(
            f"{edge:%Y-%m-%d}" in sql for edge in (start, end)
        )
        return names_window and not self.is_utc(self.current()) and self._meets_instants()

    def declared(self) -> str | None:
        return (self._context.node.config.get("tblproperties") or {}).get(PROPERTY)

    @user_errors()
    def recorded(self, table: BaseRelation) -> str | None:
        metadata = self._context.metadata(table)
        return self.declared() or (metadata.properties.get(PROPERTY) if metadata else None)

    @user_errors()
    def earlier(self, table: BaseRelation, zone: str) -> str | None:
        """The zone in which the table was last written, if its clocks differ from those of `zone`."""
        earlier = self.recorded(table)
        if earlier is None or earlier == zone:
            return None
        clocks = (f"from_utc_timestamp(timestamp_seconds(id), {quote_string(each)})" for each in (earlier, zone))
        each_week = "range(946684800, 2208988800, 604800, 1)"  # From 2000 to 2040.
        return None if self._value(f"select every({' = '.join(clocks)}) from {each_week}") else earlier

    def _terms(self, table: BaseRelation) -> Sequence[Term]:
        metadata = self._context.metadata(table)
        return Layout.stored(metadata).partitioning if metadata else ()

    def _are_instants(self, table: BaseRelation, columns: Sequence[str]) -> list[bool]:
        fields = self._context.session().columns(f"select {', '.join(columns)} from {table.render()}")
        return [field.type == "timestamp" for field in fields]

    def _cut_in_utc(self, table: BaseRelation) -> list[Term]:
        timed = [term for term in self._terms(table) if term.transform in _LONGEST_IN_DAYS]
        are_instants = self._are_instants(table, [term.column for term in timed]) if timed else []
        return [term for term, is_instant in zip(timed, are_instants, strict=True) if is_instant]

    @user_errors()
    def partitions(self, table: BaseRelation) -> list[str]:
        """A row's value of each of the table's partition fields."""
        return [term.applied_to(term.column, f"{table.database}.system.") for term in self._terms(table)]

    @user_errors()
    def cut(self, table: BaseRelation, zone: str) -> Cut | None:
        """None if no partition depends on the zone."""
        shifted = [] if self.is_utc(zone) else self._cut_in_utc(table)
        if not shifted:
            return None
        in_zone = [
            term.applied_to(_on_the_clock(term, zone) if term in shifted else term.column, f"{table.database}.system.")
            for term in self._terms(table)
        ]
        return Cut(zone, shifted[0].transform, shifted[0].column, self.partitions(table), in_zone)

    @user_errors()
    def refuse_cut(self, table: BaseRelation, cut: Cut, zone: str, instant: str, is_replaced: bool) -> None:
        fate = "delete" if is_replaced else "keep"
        reason = (
            f"Iceberg cuts {cut.unit}s({cut.column}) in UTC, so insert_overwrite would {fate} the row of {instant} in "
            f"{table}, though the batch {'has no row of' if is_replaced else 'reloads'} that {cut.unit} in {cut.zone}."
        )
        if cut.zone != zone:
            self.refuse_move(table, cut.zone, zone, reason)
        raise WapError(
            f"{reason}\nTo load {cut.unit}s of that time zone, partition by a column such as "
            f"date_trunc('{cut.unit}', {cut.column}), and run with --full-refresh. To load those of UTC, set "
            "spark.sql.session.timeZone to UTC in the profile's `server_side_parameters`, and give the model "
            f"tblproperties={{'{PROPERTY}': 'UTC'}}."
        )

    @user_errors()
    def accept_move(self, table: BaseRelation, earlier: str, zone: str, event_time: str | None) -> None:
        """A row's instant is the same in every zone. Its day is not, if that was worked out from an instant."""
        if event_time:
            columns = [] if self._are_instants(table, [event_time])[0] else [event_time]
        else:
            columns = [term.column for term in self._terms(table) if term not in self._cut_in_utc(table)]
        days = [column for column in columns if self._holds_times(table, column)]
        if days and self._meets_instants():
            self.refuse_move(table, earlier, zone, f"A row may get another {days[0]} there, and be lost or repeated.")
        messages.warning(
            f"{table} was last written in the time zone {earlier}, and this session is in {zone}. To give every "
            "machine the same, set spark.sql.session.timeZone in the profile's `server_side_parameters`."
        )

    @user_errors()
    def refuse_move(self, table: BaseRelation, earlier: str, zone: str, reason: str) -> None:
        raise WapError(
            f"{table} was written in the time zone {earlier}, and this session is in {zone}. {reason}\n"
            f"Set spark.sql.session.timeZone to {earlier} in the profile's `server_side_parameters`. To go on in "
            f"{zone} with the rows as they are, set tblproperties={{'{PROPERTY}': '{zone}'}}."
        )

    def _holds_times(self, table: BaseRelation, column: str) -> bool:
        """Whatever its type: days are often kept as text or numbers, which begin with the year."""
        some = f"select cast({column} as string) as value from {table.render()} where {column} is not null limit 100"
        return bool(self._value(f"select any(value rlike '^(19|20)[0-9]{{2}}') from ({some})"))

    def _meets_instants(self) -> bool:
        """Whether the running model, or anything that it is made from, has a timestamp in its columns or its code."""
        manifest = self._context.manifest
        nodes = {**manifest.sources, **manifest.nodes}
        lineage = reachable([self._context.node.unique_id], lambda each: getattr(nodes[each], "depends_on_nodes", ()))
        for node in (nodes[each] for each in lineage):
            words = (token.value for token in tokenize(getattr(node, "raw_code", "")) if token.kind == "word")
            fields = () if node.is_ephemeral_model else self._context.fields(self._context.relation_of(node))
            if any(map(_MAKES_AN_INSTANT.fullmatch, words)) or any(
                re.search(r"\btimestamp\b", str(field.type)) for field in fields
            ):
                return True
        return False


def _on_the_clock(term: Term, zone: str) -> str:
    """The instant that reads in UTC as the column does in the zone."""
    shifted = f"from_utc_timestamp({term.column}, {quote_string(zone)})"
    if term.transform != "hour":
        return shifted
    # Whole hours are left out, so that the hour which autumn repeats stays two.
    micros = f"unix_micros({term.column})"
    return f"timestamp_micros({micros} + pmod(unix_micros({shifted}) - {micros}, 3600000000))"
