"""SQL for the mutual information of columns: how much knowing one tells of the other, in nats."""

from collections.abc import Sequence
from typing import NamedTuple

_CUTS = ", ".join(str(tenth / 10) for tenth in range(1, 10))
_MARGINS = {"nx": "pair, x", "ny": "pair, y", "total": "pair"}


class Variable(NamedTuple):
    sql: str
    type: str

    @property
    def is_binned(self) -> bool:
        """Measurements hardly repeat, so each counts as its decile. Other values are categories."""
        return self.type.startswith(("float", "double", "decimal", "timestamp"))

    @property
    def number(self) -> str:
        return f"double(timestamp({self.sql}))" if self.type.startswith("timestamp") else f"double({self.sql})"


def mutual_information_sql(source: str, variables: Sequence[Variable], pairs: Sequence[tuple[int, int]]) -> str:
    """A row for each pair: its position, the nats, those over the mean entropy of the two, and the number of rows.

    Null is a category like any other. `source` has to be fit to follow `from`, and to be read twice.
    """
    cuts = [
        f"percentile_approx({it.number}, array({_CUTS})) as dbt_cuts_{at}"
        for at, it in enumerate(variables)
        if it.is_binned
    ]
    values = [
        f"if({it.sql} is null, null, string(size(filter(dbt_cuts_{at}, dbt_cut -> dbt_cut < {it.number}))))"
        if it.is_binned
        else f"string({it.sql})"
        for at, it in enumerate(variables)
    ]
    listed = ", ".join(f"struct({at} as pair, {values[x]} as x, {values[y]} as y)" for at, (x, y) in enumerate(pairs))
    with_cuts = f" cross join (select {', '.join(cuts)} from {source}) dbt_cuts" if cuts else ""
    cells = (
        f"select pair, x, y, count(*) as n from (select inline(array({listed})) from {source}{with_cuts}) group by all"
    )
    totals = ", ".join(f"double(sum(n) over (partition by {by})) as {name}" for name, by in _MARGINS.items())
    sums = (
        "select pair, greatest(0, sum(n / total * ln(n * total / (nx * ny)))) as nats, sum(n) as row_count, "
        f"-sum(n / total * ln(nx * ny / (total * total))) / 2 as entropy "
        f"from (select *, {totals} from ({cells})) group by pair"
    )
    return f"select pair, nats, if(entropy > 0, least(1, nats / entropy), 0) as normalized, row_count from ({sums})"
