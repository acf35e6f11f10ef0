"""`read_files` keeps what is written, in each format."""

import gzip
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow
import pyarrow.parquet

from tests.support.models import model, table

UTC = timezone.utc
MONEY = ["12345678901234567.89", "0.01"]
# Each column's cells, its type, and its values where they are not the cells.
CSV = {
    "seat": (["12F", "14D"], "string"),
    "part": (["12E3", "7E10"], "string"),
    "zip": (["01234", "99501"], "string"),
    "offset": (["-0800", "100"], "string"),
    "phone": (["+4915112345678", "12"], "string"),
    "hex": (["0x1p3", "1"], "string"),
    "pair": (["1,5", "2,25"], "string"),
    "thousands": (["1,234", "12,000"], "string"),
    "opens": (["10:30", "11:00"], "string"),
    "month": (["2024-01", "2024-02"], "string"),
    "remark": (["2024-01-02 or later", "2024-01-03"], "string"),
    "nanos": (["2024-01-02 03:04:05.123456789", "2024-01-02 03:04:05"], "string"),
    "huge": (["9" * 39, "1"], "string"),
    "beyond": (["1e999", "1.5"], "string"),
    "below": (["1e-999", "1.5"], "string"),
    "note": (['say "hi",\nthen go', " back\\slash "], "string"),
    "money": (MONEY, "decimal(19, 2)", [*map(Decimal, MONEY)]),
    "odd": (["9007199254740993", "0.5"], "decimal(17, 1)", [9007199254740993, 0.5]),
    "wide": (["12345678901234567890", "1"], "decimal(20, 0)", [12345678901234567890, 1]),
    "small": (["-2", ""], "int", [-2, None]),
    "big": (["3000000000", "0"], "long", [3000000000, 0]),
    "ratio": (["0.30000000000000004", "0.0"], "double", [0.1 + 0.2, 0]),
    "power": (["1.5e-05", "2E3"], "double", [1.5e-05, 2000]),
    "vast": (["2.2177038893141908e+18", "2e+23"], "double", [2.2177038893141908e18, 2e23]),
    "endless": (["-Inf", "1.5"], "double", [float("-inf"), 1.5]),
    "flag": (["TRUE", "false"], "boolean", [True, False]),
    "day": (["2024-02-29", ""], "date", [date(2024, 2, 29), None]),
    "at": (
        ["2024-01-02T03:04:05.123456+01:00", "2024-01-02"],
        "timestamptz",
        [datetime(2024, 1, 2, 2, 4, 5, 123456, UTC), datetime(2024, 1, 2, tzinfo=UTC)],
    ),
}
JSON = (
    '{"Unit Price": 1.5, "id": 1, "money": 12345678901234567.89, "mixed": 1.10, "opens": "10:30", "ok": true,'
    ' "lines": [{"exact": [0.12345678901234567891], "rate": 0.1}]}\n'
    '{"id": 2, "money": 0.01, "mixed": "n/a", "lines": []}\n'
)
WHOLE = '[\n{"money": 12345678901234567.89, "tiny": 1.5e-9}\n]'


def reading(arguments, columns="*"):
    return table(f"select {columns} from {{{{ read_files({arguments}) }}}} as f")


def write_parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table(columns), path)


def test_each_format_keeps_what_is_written(shop):
    rows = zip(*([name, *cells] for name, (cells, *_) in CSV.items()), strict=True)
    text = "".join(",".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)
    write_parquet(shop.root / "in/widened/a.parquet", n=[2**40])
    write_parquet(shop.root / "in/widened/b.parquet", n=pyarrow.array([1], pyarrow.int32()))
    write_parquet(shop.root / "in/p/zip=01234/n=1/a.parquet", OrderID=[1])
    write_parquet(shop.root / "in/p/zip=99501/n=2/b.parquet", OrderID=[2], money=[Decimal(MONEY[0])])
    shop.write(
        {
            "in/a.csv": text.encode(),
            "in/t/opens=10%3A30/a.tsv.gz": gzip.compress(b"seat\tday\tat\n12F\t02/01/2024\t2024-01-02 03:00:00\n"),
            "in/a.jsonl": JSON,
            "in/semicolons.txt": "id;name\r\n1;a,b\r\n".encode("utf-8-sig"),
            "in/nested.json": '\ufeff{"id": 1, "of": [{"n": NaN}, {"n": 2}]},\n[{"id": 2}, {"id": 3}]\n'.encode(),
            "models/semicolons.sql": reading("'in/semicolons.txt', format='csv'"),
            "models/nested.sql": reading("'in/nested.json'", "id"),
            "in/whole.json": WHOLE,
            "in/whole.json.gz": gzip.compress(WHOLE.encode()),
            "models/inlined.sql": model("select * from {{ read_files('in/*.csv') }}", materialized="ephemeral"),
            "models/c.sql": table("select * from {{ ref('inlined') }}"),
            "models/t.sql": reading("'in/t', format='tsv', dateFormat='dd/MM/yyyy', timeZone='Asia/Tokyo'"),
            "models/j.sql": reading("'in/a.jsonl', inferTimestamp=true"),
            "models/whole.sql": reading("'in/whole.json', multiLine=true"),
            "models/packed.sql": reading("'in/whole.json.gz', multiLine=true, prefersDecimal=true", "money"),
            "models/widened.sql": reading("'in/widened', format='parquet'"),
            "models/p.sql": reading("'in/p', format='parquet'"),
        }
    )
    shop.dbt("build")

    stored = shop.table("a.c")
    values = stored.scan().to_arrow().to_pydict()
    assert {field.name: (str(field.field_type), values[field.name]) for field in stored.schema().fields} == {
        name: (kind, typed[0] if typed else cells) for name, (cells, kind, *typed) in CSV.items()
    }
    assert shop.rows("a.t") == [("12F", date(2024, 1, 2), datetime(2024, 1, 1, 18, tzinfo=UTC), "10:30")]
    assert shop.rows("a.j", "id", "unit_price", "money", "mixed", "opens", "ok", "lines") == [
        (
            1,
            1.5,
            Decimal(MONEY[0]),
            "1.10",
            "10:30",
            True,
            [{"exact": [Decimal("0.12345678901234567891")], "rate": 0.1}],
        ),
        (2, None, Decimal(MONEY[1]), "n/a", None, None, []),
    ]
    assert shop.rows("a.whole") == [(Decimal(MONEY[0]), 1.5e-9)]
    assert shop.rows("a.packed") == [(Decimal(MONEY[0]),)]
    assert (shop.rows("a.semicolons"), shop.ids("a.nested")) == ([(1, "a,b")], [1, 2, 3])
    assert shop.rows("a.widened") == [(1,), (2**40,)]
    assert shop.rows("a.p", "order_id", "money", "zip", "n") == [
        (1, None, "01234", 1),
        (2, Decimal(MONEY[0]), "99501", 2),
    ]


def test_what_would_be_misread_is_refused(shop):
    bad = {
        "clash": ("Order ID,order_id\n1,2\n", "would both be called order_id"),
        "twice": ("id,id\n1,2\n", "would both be called id"),
        "ragged": ("id,n\n1,2\n3,4,5\n", "ragged.csv"),
        "latin": ("name\nZoë\n".encode("cp1252"), "latin.csv is not UTF-8"),
        "endings": (b"id,name\n1,a\r\n2,b\r\n", "mixes two kinds of line ending"),
        "empty": ("", "finds no columns in empty.csv"),
    }
    shop.write({f"{name}.csv": content for name, (content, _) in bad.items()})
    shop.write({f"models/{name}.sql": reading(f"'{name}.csv'") for name in (*bad, "absent")})
    shop.write({"a.json": WHOLE.replace("\n", ""), "models/rounded.sql": reading("'a.json', encoding='UTF-8'")})
    shop.write({"b.json": '{"id": 1}{"id": 2}\n{"id": 3}', "models/joined.sql": reading("'b.json'")})
    shop.write({"c.json": '{"id": 1}\n{"id": 2}\n', "models/lines.sql": reading("'c.json', multiLine=true")})
    results = shop.dbt("build", ok=False).results
    assert "several JSON values in a line" in results["joined"]["message"]
    assert "remove multiLine" in results["lines"]["message"]
    assert "'money' has more digits than a double holds" in results["rounded"]["message"]
    assert "absent.csv" in results["absent"]["message"]
    for name, (_, said) in bad.items():
        assert said in results[name]["message"]
