"""Each sample of each type into a column of every other type, on Spark, against the rules in plain Python."""

from zoneinfo import ZoneInfo

import pytest

from dbt.wap.core.types import Field
from dbt.wap.iceberg.fitting import Advice, projection
from tests.support.activity import on_a_branch
from tests.values.typed import POOLS, RefusedError, comparable, fit, literal, single

TARGETS = [kind for kind in POOLS if kind != "smallint"]  # Iceberg has none.
JUST_OVER_INT = 2.0**31  # As a float, it equals the largest int.


def expected(value, have, want, zone):
    try:
        return comparable(fit(value, have, want, ZoneInfo(zone)))
    except RefusedError:
        return comparable(None)


@pytest.mark.parametrize(("ansi", "zone"), [("false", "America/Los_Angeles"), ("true", "Asia/Kolkata")])
def test_every_pair_of_types(tmp_path, ansi, zone):
    wrong = []
    with on_a_branch(tmp_path) as workspace:
        session = workspace.sessions.shared()
        session.run(f"set spark.sql.ansi.enabled = {ansi}")
        session.run(f"set time zone '{zone}'")
        for have, values in POOLS.items():
            columns = [projection([Field("v", want)], [Field("v", have)], Advice("t", ""))[0] for want in TARGETS]
            # A refusal becomes a null, so that one query tries them all.
            listed = ", ".join(columns).replace("raise_error(", "if(isnull(").replace(")) end", ")), null, null) end")
            names = ", ".join(f"c{number}" for number in range(len(TARGETS)))
            values = [*values, JUST_OVER_INT] if have == "float" else values
            samples = ", ".join(literal(each, have) for each in values)
            query = f"select * from (select {listed} from (select explode(array({samples})) as v)) as t({names})"
            frame = session.spark.sql(query)
            assert [each.dataType.simpleString() for each in frame.schema] == TARGETS
            for value, row in zip(values, frame.toArrow().to_pylist(), strict=True):
                for want, stored in zip(TARGETS, row.values(), strict=True):
                    if (have, value, want) == ("float", JUST_OVER_INT, "string"):  # Java 17 shows one digit more.
                        assert single(float(stored)) == value
                    elif comparable(stored) != expected(value, have, want, zone):
                        wrong.append(f"{have} {value} into {want}: {stored}, not {expected(value, have, want, zone)}")
    assert not wrong, "\n".join(wrong)
