"""Seeds on real Spark. How files are read is tested without it, in tests/unit."""

from datetime import date, datetime, timezone
from decimal import Decimal

AWKWARD = ["it's", "back\\slash", "%s and ${x}", "two\nlines", "日本語 🙂", "; drop table a.s --", " spaced "]


def test_values_are_stored_exactly_and_a_second_load_replaces_the_first(shop):
    lines = "".join(f'{number},"{text}"\n' for number, text in enumerate([*AWKWARD, ""]))
    shop.write({"seeds/s.csv": f"id,odd `name`.x\n{lines}".encode()})
    shop.dbt("seed")
    shop.dbt("seed")
    assert shop.rows("a.s") == list(enumerate([*AWKWARD, None]))


def test_declared_and_inferred_types_keep_every_digit(shop):
    shop.configure(seeds={"+column_types": {"amount": "decimal(38,18)", "day": "date", "at": "timestamp"}})
    header = "amount,day,at,zip,big,ratio,ok,zoned\n"
    shop.write(
        {
            "seeds/s.csv": header
            + "12345678901234567890.123456789012345678,2024-02-29,2024-01-02 03:04:05.123456,"
            + "01234,12345678901234567890,6.02e23,TRUE,2024-01-02T03:04:05-05:30\n"
        }
    )
    shop.dbt("seed")
    assert shop.rows("a.s") == [
        (
            Decimal("12345678901234567890.123456789012345678"),
            date(2024, 2, 29),
            datetime(2024, 1, 2, 3, 4, 5, 123456, timezone.utc),
            "01234",
            Decimal("12345678901234567890"),
            6.02e23,
            True,
            datetime(2024, 1, 2, 8, 34, 5, tzinfo=timezone.utc),
        )
    ]


def test_a_spreadsheets_file_gives_the_same_table_as_the_clean_one(shop):
    shop.write(
        {
            "seeds/clean.csv": "id,name\n1,Zoë\n2,Li\n",
            "seeds/saved.csv": "\ufeff id ; name \r\n1;Zoë\r\n\r\n2;Li\r\n;\r\n".encode(),
        }
    )
    shop.dbt("seed")
    assert shop.table("a.saved").schema() == shop.table("a.clean").schema()
    assert shop.rows("a.saved") == shop.rows("a.clean") == [(1, "Zoë"), (2, "Li")]


def test_100000_rows_are_one_write(shop):
    shop.write({"seeds/s.csv": "id,name\n" + "".join(f"{number},name {number}\n" for number in range(100_000))})
    assert shop.dbt("seed").results["s"]["adapter_response"]["rows_affected"] == 100_000
    assert len(shop.table("a.s").snapshots()) == 1
    assert shop.ids("a.s") == list(range(100_000))


def test_a_cell_that_spark_cannot_read_names_its_file_and_line(shop):
    shop.configure(seeds={"+column_types": {"n": "timestamp"}})
    shop.write({"seeds/s.csv": "id,n\n1,\n2,2024-01-01 10:00:00 Mars/Base\n"})
    assert "seeds/s.csv, line 3, column n" in shop.dbt("seed", ok=False)


def test_another_encoding_is_named_before_dbt_trips_over_it(shop):
    shop.write({"seeds/s.csv": "id,name\n1,Zoë\n".encode("cp1252")})
    run = shop.dbt("parse", ok=False)
    assert "seeds/s.csv" in run and "line 2" in run and "UTF-8" in run
