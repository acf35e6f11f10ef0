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


def test_ordinary_exports_arrive_as_read_and_doubts_are_in_the_log(shop):
    day = date(2024, 2, 1)
    # Each column's cell, its declared type, and what the table must hold.
    columns = {
        "people": ('"12,500"', None, 12500),
        "price": ('"$1,200"', None, 1200),
        "stores": ('"3,10"', None, 3.1),
        "revenue": ('"1,000"', "bigint", 1000),
        "tiny": ("1.5e-05", None, 1.5e-05),
        "exact": ("-0.12345678901234567891", None, Decimal("-0.12345678901234567891")),
        "doubt": ("2/1/2024", None, "2/1/2024"),
        "formatted": ("2/1/2024", None, day),
        "formatted_date": ("1.2.24", "date", day),
        "third": ("0.333333333", "decimal(18,4)", Decimal("0.3333")),
        "half": ("-0.125", "numeric(3, 2)", Decimal("-0.13")),
        "widest": ("9" * 38, "decimal(38,0)", Decimal("9" * 38)),
        "byte": ("-128", "tinyint", -128),
        "long": ("9223372036854775807", "long", 2**63 - 1),
        "single": ("3.4028235e38", "float", 3.4028234663852886e38),
        "endless": ("-inf", "double", float("-inf")),
        "flag": ("Y", "boolean", True),
        "fine": ("2024-02-01 10:00:00.1234567", "timestamp", datetime(2024, 2, 1, 10, 0, 0, 123456, timezone.utc)),
        "oslo": ("2024-02-01 10:00 Europe/Oslo", "timestamp", datetime(2024, 2, 1, 9, tzinfo=timezone.utc)),
        "wall": ("2024-02-01T10:00:00+05:00", "timestamp_ntz", datetime(2024, 2, 1, 10)),
        "old": ("1582-10-10", "date", date(1582, 10, 10)),
        "zip": ("00412", "varchar", "00412"),
        "longer": ("abcdef", "varchar(3)", "abcdef"),
        "shorter": ("ab", "char(5)", "ab"),
        "bytes": ("é", "binary", "é".encode()),
    }
    types = {name: declared for name, (_, declared, _) in columns.items() if declared}
    shop.configure(
        seeds={"+column_types": types, "+date_format": {"formatted": "%m/%d/%Y", "formatted_date": "%d.%m.%y"}}
    )
    cells = ",".join(cell for cell, _, _ in columns.values())
    shop.write({"seeds/s.csv": f"Export of March\n\n,{','.join(columns)},note\n0,{cells}\n"})
    run = shop.dbt("seed", "--warn-error")
    assert shop.table("a.s").scan().to_arrow().to_pylist() == [
        {"a": 0, **{name: value for name, (_, _, value) in columns.items()}, "note": None}
    ]
    assert "is skipped as a title" in run and "where dbt reads `310`" in run and "`date_format: {doubt:" in run


def test_every_bad_seed_is_reported_in_one_run(shop):
    types = {"zone": "timestamp", "n": "tinyint", "amount": "decimal(4,2)", "list": "array<int>", "word": "strng"}
    shop.configure(seeds={"+column_types": types})
    bad = {
        "latin": ("id,name\n1,Zoë\n".encode("cp1252"), "latin.csv, line 2: the file is not UTF-8"),
        "wide": ("id\n1\n".encode("utf-16"), "wide.csv, line 1: the file is not UTF-8"),
        "ragged": ("id\n1,2\n", "ragged.csv, line 2: the row has 2 cells"),
        "overflow": ("n,amount\n128,99.995\n", "`99.995` in column `amount` has more than 2 digits"),
        "zone": ("id,zone\n1,\n2,2024-01-01 10:00:00 Mars/Base\n", "seeds/zone.csv, line 3, column zone"),
        "nested": ("list\n[1]\n", "`list` is declared array<int>, which Spark cannot make from text"),
        "typo": ("word\nx\n", "`word` is declared strng"),
    }
    shop.write({f"seeds/{name}.csv": content for name, (content, _) in bad.items()})
    results = shop.dbt("seed", ok=False).results
    for name, (_, said) in bad.items():
        assert said in results[name]["message"]
    parsed = shop.dbt("parse", ok=False)
    assert bad["latin"][1] in parsed and bad["wide"][1] in parsed
