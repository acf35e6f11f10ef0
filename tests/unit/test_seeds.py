import codecs
import csv
import gzip
import io
import re
from pathlib import Path

import pytest

from dbt.adapters.spark_wap.jinja.seed_differences import differences_from_dbt
from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.encoding import read_text
from dbt.wap.write.seeds.reader import Seed, read_seed
from dbt.wap.write.seeds.values import SeedColumn

CLEAN = "id,name,price\n1,Ann,1.5\n2,Bo,\n"
TABLE = (
    SeedColumn("id", "bigint", ["1", "2"]),
    SeedColumn("name", "string", ["Ann", "Bo"]),
    SeedColumn("price", "double", ["1.5", None]),
)


@pytest.fixture
def file(tmp_path: Path) -> Path:
    return tmp_path / "s.csv"


def load(file: Path, content: str | bytes, delimiter: str = ",", settings=None, **column_types: str) -> Seed:
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_seed(file, shown_as="seeds/s.csv", delimiter=delimiter, column_types=column_types, **settings or {})


def log(seed: Seed) -> str:
    return "\n".join([*seed.notes, *differences_from_dbt(seed, has_date_format=False, has_decimal_mark=False)])


def load_cells(file: Path, cells: list[str], declared: str | None = None, **settings) -> Seed:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows([("n", "x"), *enumerate(cells)])
    return load(file, text.getvalue(), ",", settings, **({"x": declared} if declared else {}))


def load_column(file: Path, cells: list[str], declared: str | None = None, **settings) -> SeedColumn:
    return load_cells(file, cells, declared, **settings).columns[1]


def message(line: int, cause: str) -> str:
    return rf"^seeds/s\.csv, line {line}: .*{cause}.*\n.+"


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "two marks before a quote": "\ufeff\ufeff" + CLEAN.replace("id", '"id"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and empty rows": ";;\n" + CLEAN.replace(",", ";") + ";;\n",
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "spaces around headers": CLEAN.replace("id,name,price", " id ,\tname\u00a0, price"),
    "spaces around quoted headers": CLEAN.replace("id,name,price", ' "id" , "name" ,"price" '),
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "leading empty column": ",id,name,price\n,1,Ann,1.5\n,2,Bo,\n",
    "delimiter after the header only": CLEAN.replace("price", "price,"),
    "delimiter after each row only": "id,name,price\n1,Ann,1.5,\n2,Bo,,\n",
    "short row": CLEAN.replace("Bo,", "Bo"),
    "title": "Prices\n" + CLEAN,
    "title and empty row": "Prices\n\n" + CLEAN,
    "padded title": "\nPrices,,\n" + CLEAN,
    "title with a comma": "Prices, March\n" + CLEAN,
    "title with a comma above semicolons": "Prices, March\n" + CLEAN.replace(",", ";").replace(".", ","),
    "title above semicolons": "Prices\n" + CLEAN.replace(",", ";"),
    "title and subtitle above tabs": "Prices\nMarch\n" + CLEAN.replace(",", "\t"),
    "title and facts": "Prices,,\nExported:,2024-03-01,\n,,\n" + CLEAN,
    "sep line and title": "sep=;\nPrices;;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_ways_of_saving_give_the_same_table(file: Path, content: str) -> None:
    assert load(file, content).columns == TABLE


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 1, "empty"),
        ("\u200b\n", 1, "empty"),
        ("Full name\nSmith, John\nDoe, Jane\n", 2, "2 cells, but the header on line 1 has 1"),
        (CLEAN + "3,Cy,1,5\n", 4, "4 cells"),
        ("price,note\n2,a\n1,5,\n", 3, "3 cells"),
        (CLEAN + CLEAN, 4, "repeats the header"),
        ('a,b\n1,"open\n2,x\n', 2, "not closed"),
        ('a,b\n1,"open\n2,"x"\n', 2, "not closed"),
        ('a,b\n1,"x" y,"open\n2,x\n', 2, "not closed"),
        ("a;b,c\n1;2,3\n", 1, "delimiter could be"),
        ("a;b\n1,5;1.234\n", 2, "1.234 or 1234"),
        ("a;b\nx;950\ny;1.500\n", 3, "1.500 or 1500"),
        ("id;budget\n1;1.000\n2;25.000\n", 2, "1.000 or 1000"),
        ("id;budget\n1;1.500\n2;2.300\n", 2, "1.500 or 1500"),
        ("a;b\n1.5;1,234\n", 2, "1234 or 1.234"),
    ],
)
def test_an_unclear_file_is_refused_with_line_and_cause(
    file: Path, content: str | bytes, line: int, cause: str
) -> None:
    with pytest.raises(WapError, match=message(line, cause)):
        load(file, content)


@pytest.mark.parametrize(
    ("content", "delimiter", "names"),
    [
        ("a~b,c\n1~2,3\n", "~", ["a", "b,c"]),
        ("a;b,c\n1;2,3\n", ";", ["a", "b,c"]),
        ('"a" "b"\n1 2\n', " ", ["a", "b"]),
        ("a\nx,y\n", ";", ["a"]),
        ("total, net\n1,200\n", ";", ["total, net"]),
        ("a|b\nx\ny|z\nw\n", ",", ["a|b"]),
        ('"a;b",c\n1;2,3\n', ",", ["a;b", "c"]),
        ("a;b,c\n1;2\n", ",", ["a", "b,c"]),
        ("a|b\nx\ny\n", ",", ["a|b"]),
        ('a|b,c\n"x\ny"|1\n', ",", ["a", "b,c"]),
        ("tags\nx;y\nz\n", ",", ["tags"]),
    ],
)
def test_a_configured_delimiter_is_obeyed_and_another_needs_evidence(
    file: Path, content: str, delimiter: str, names: list[str]
) -> None:
    assert [column.name for column in load(file, content, delimiter).columns] == names


@pytest.mark.parametrize(
    ("content", "delimiter", "cause"),
    [
        ("a|b\n1|2\n", ";", "line 1: CSV syntax error.*uses `\\|`"),
        ("sep=|\na|b\n", ";", "line 1: CSV syntax error"),
        (CLEAN, "", "one character"),
        (CLEAN, "\\t", "one character"),
    ],
)
def test_a_wrong_delimiter_is_refused(file: Path, content: str, delimiter: str, cause: str) -> None:
    with pytest.raises(WapError, match=cause):
        load(file, content, delimiter)


@pytest.mark.parametrize(
    ("cells", "type_", "values"),
    [
        ([" 1 ", "-2", "", "null", "Null"], "bigint", ["1", "-2", None, None, None]),
        (["1.0", "20.00", "1e3"], "bigint", ["1", "20", "1000"]),
        (["", "NULL", " "], "bigint", [None, None, None]),
        (["-9223372036854775808"], "bigint", ["-9223372036854775808"]),
        (["9223372036854775808"], "decimal(38,0)", ["9223372036854775808"]),
        (["1" + "0" * 19], "decimal(38,0)", ["1" + "0" * 19]),
        (["0.1", "1.234", "6.02e23"], "double", ["0.1", "1.234", "6.02e23"]),
        (["12.1234567890123456789"], "decimal(21,19)", ["12.1234567890123456789"]),
        (["9007199254740993", "0.5"], "decimal(17,1)", ["9007199254740993", "0.5"]),
        (["1,234.5", "1,000"], "double", ["1234.5", "1000"]),
        (["1.234,5", "1,000"], "double", ["1234.5", "1.000"]),
        (["1 234,5", "0,125"], "double", ["1234.5", "0.125"]),
        (["1,234,567", "12,34,567"], "bigint", ["1234567", "1234567"]),
        (["1.234.567", "12.000"], "bigint", ["1234567", "12000"]),
        (["$1.50", "-$2"], "double", ["1.50", "-2"]),
        (["12,500", "830,000", "950"], "bigint", ["12500", "830000", "950"]),
        (["$1,200", "$35"], "bigint", ["1200", "35"]),
        (["1.5e-05", "2E3"], "double", ["1.5e-05", "2E3"]),
        (["2E3", "100"], "bigint", ["2000", "100"]),
        (["+5", "-3"], "bigint", ["5", "-3"]),
        (["\u22127.25", "\uff11\uff0e\uff12"], "double", ["-7.25", "1.2"]),
        (["+1.5%", "+2%"], "double", ["1.5", "2"]),
        (["1.5", "nan", "-inf"], "double", ["1.5", "NaN", "-Infinity"]),
        (["2024-01-02T0304+01"], "timestamp", ["2024-01-02 03:04:00+01:00"]),
        (["12%", "0"], "bigint", ["12", "0"]),
        (["TRUE", "false"], "boolean", ["true", "false"]),
        (["2024-02-29", "2024-1-5"], "date", ["2024-02-29", "2024-01-05"]),
        (["01/02/2024", "31/01/2024"], "date", ["2024-02-01", "2024-01-31"]),
        (["01/02/2024", "1/31/2024"], "date", ["2024-01-02", "2024-01-31"]),
        (["1/31/2024 12:05 AM"], "timestamp", ["2024-01-31 00:05:00"]),
        (["2024-01-02", "2024-01-02T03:04Z"], "timestamp", ["2024-01-02 00:00:00", "2024-01-02 03:04:00Z"]),
        (["2024-01-02 03:04:05.123456-0530"], "timestamp", ["2024-01-02 03:04:05.123456-05:30"]),
        (["Null", "NA", "None", "null", ""], "string", ["Null", "NA", "None", None, None]),
    ],
)
def test_the_inferred_type_keeps_every_digit(
    file: Path, cells: list[str], type_: str, values: list[str | None]
) -> None:
    assert load_column(file, cells) == SeedColumn("x", type_, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["O'Neil", "a\\b\\", "%s", 'say "hi"', "two\n\nlines", "a\r\nb", " padded ", "東京", "a\u2028b"],
        ["x" * 200_000],
        ["007", "12"],
        ["\uff10\uff17", "12"],
        ["(1)", "(2)"],
        ["+4915112345678"],
        ["612 345 678", "699 000 111"],
        ["192.168.100.200", "10.100.100.100"],
        ["12E3", "7"],
        ["2E3", "7E10"],
        ["+1", "+44"],
        ["Nan"],
        ["1_000"],
        ["١٢٣"],
        ["9" * 39],
        ["9" * 5000],
        ["1e999"],
        ["1,2,3", "4,5"],
        ["$1", "€1"],
        ["5%", "0.05"],
        ["yes", "no"],
        ["2024-02-30"],
        ["2024-01-02 25:00:00"],
        ["2024-01-02 03:04:05.1234567"],
        ["10-11-12"],
        ["1.2.10"],
    ],
    ids=lambda cells: cells[0][:20],
)
def test_text_and_codes_are_kept_exactly(file: Path, cells: list[str]) -> None:
    assert load_column(file, cells) == SeedColumn("x", "string", cells)


@pytest.mark.parametrize(
    ("declared", "cell", "value"),
    [
        ("INT", "1.0", "1"),
        ("int", "007", "7"),
        ("bigint", "1,000", "1000"),
        ("tinyint", "-128", "-128"),
        ("bigint", "($1,200)", "-1200"),
        ("double", "7,25-", "-7.25"),
        ("decimal(38, 2)", "9" * 36 + ".990", "9" * 36 + ".99"),
        ("numeric(4,4)", "1.5e-3", "0.0015"),
        ("decimal(4,2)", "+1,5", "1.5"),
        ("decimal(9,3)", "1,234", "1234"),
        ("decimal(18,4)", "0.333333333", "0.3333"),
        ("decimal(18,4)", "19.990000000000002", "19.99"),
        ("decimal(4,2)", "-0.125", "-0.13"),
        ("double", "-inf", "-Infinity"),
        ("double", "3.14159265358979323846", "3.14159265358979323846"),
        ("boolean", "Y", "true"),
        ("date", "2008-09-12 19:08:31", "2008-09-12"),
        ("date", "20240131", "2024-01-31"),
        ("date", "2024/01/02", "2024-01-02"),
        ("date", "2024-03", "2024-03-01"),
        ("timestamp", "2024-01-02 03:04:05 Europe/Oslo", "2024-01-02 03:04:05 Europe/Oslo"),
        ("timestamp_ntz", "2024-01-02", "2024-01-02 00:00:00"),
        ("string", " 1.0 ", " 1.0 "),
        ("string", "null", None),
        ("int", "", None),
        ("array<int>", "[1, 2]", "[1, 2]"),
    ],
)
def test_a_declared_type_is_kept_and_its_values_are_spelled_for_spark(
    file: Path, declared: str, cell: str, value: str | None
) -> None:
    assert load_column(file, [cell], declared) == SeedColumn("x", declared, [value])


@pytest.mark.parametrize(
    ("declared", "cells", "cause"),
    [
        (None, ["2.5", "1,5"], "decimal comma, but `2.5`"),
        ("date", ["", "31/01/24"], "two digits"),
        ("date", ["", "01.02.2024"], "ambiguous"),
        ("date", ["1/1/2024", "2/1/2024"], "2024-02-01 with the month first"),
        ("int", ["1", "1.5"], "not a whole number"),
        ("int", ["1", "2147483648"], "outside the range"),
        ("int", ["1", "n/a"], "not a number"),
        ("int", ["$1", "€1"], "unit"),
        ("int", ["1", "(-5)"], "not a number"),
        ("decimal(4,2)", ["1", "99.995"], "more than 2 digits"),
        ("decimal(4,2)", ["1", "NaN"], "not a number"),
        ("decimal(4,2)", ["1", "100"], "more than 2 digits"),
        ("float", ["1", "1e39"], "out of range"),
        ("boolean", ["true", "2"], "not a boolean"),
        ("date", ["", "2023-02-29"], "not a valid date"),
        ("timestamp_ntz", ["2024-01-02T03:04:05+01:00", "2024-01-02T03:04:05Z"], "zone"),
    ],
)
def test_a_doubtful_value_is_refused_until_its_column_is_declared_string(
    file: Path, declared: str | None, cells: list[str], cause: str
) -> None:
    with pytest.raises(WapError, match=message(3, cause) + "x: string"):
        load_column(file, cells, declared)
    assert load_column(file, cells, "string").values == [cell or None for cell in cells]


@pytest.mark.parametrize(
    ("declared", "cells", "type_", "values", "said"),
    [
        (None, ["7", "3,10"], "double", ["7", "3.10"], "is read as the double 3.10, where dbt reads `310`"),
        (None, ["", "10.15.2019"], "date", [None, "2019-10-15"], "the date 2019-10-15, where dbt keeps the text"),
        (None, ["12", "007"], "string", ["12", "007"], "stays text, where dbt reads `7`"),
        (None, ["Li", "Null"], "string", ["Li", "Null"], "stays text, where dbt reads `null`"),
        (None, ["1/1/2024", "2/1/2024"], "string", None, r"2024-01-02 with the day first.*\n.*date_format"),
        (None, ["", "10-11-2001"], "string", None, r"stays text.\n.*date_format: {x: .%d-%m-%Y"),
        (None, ["01/31/2024", "31/01/2024"], "string", None, r"month first.*\n.*date_format"),
        (None, ["", "12/25/24"], "string", None, r"two digits.*\n.*%m/%d/%y"),
        (None, ["", "Jan 5, 2024"], "string", None, r"stays text.\n.*date_format: {x: .%b %d, %Y"),
        (None, ["", "2024/01/31 10:00"], "string", None, r"stays text.\n.*date_format: {x: .%Y/%m/%d"),
        (None, ["2024-01-02", "TBD", "2024-01-03"], "string", None, "not a valid date"),
        (None, ["1.5", "(7.25)", "3-"], "string", None, "not a number like the others"),
        (None, ["1", "Total", "2"], "string", None, "not a number like the others"),
        (None, ["", " Ann", " Bo"], "string", None, "keeps a space"),
        (None, ["100", "2E3"], "bigint", ["100", "2000"], "may be a code"),
        (None, ["2024-02-28", "2024-02-30"], "string", None, "not a valid date"),
        ("decimal", ["1", "0.5"], "decimal", ["1", "1"], "is rounded"),
        ("float", ["1", "16777217"], "float", None, "is rounded"),
        ("date", ["", "2024-01-02 03:04"], "date", [None, "2024-01-02"], "loses its time"),
        ("timestamp", ["", "2024-01-01 10:00:00.1234567"], "timestamp", [None, "2024-01-01 10:00:00.123456"], "digits"),
        ("timestamp_ntz", ["", "2024-01-02T03:04:05Z"], "timestamp_ntz", [None, "2024-01-02 03:04:05"], "zone"),
    ],
)
def test_a_reading_in_doubt_is_announced_until_its_column_is_declared_string(
    file, declared, cells, type_, values, said
):
    seed, as_written = load_cells(file, cells, declared), [cell or None for cell in cells]
    assert seed.columns[1] == SeedColumn("x", type_, values or as_written)
    assert re.fullmatch(rf"seeds/s\.csv, line 3: .*{said}(?s:.*)x: string}}`\.", log(seed))
    assert log(seed).count("seeds/s.csv") == 1
    kept = load_cells(file, cells, "string")
    assert (kept.columns[1].values, log(kept)) == (as_written, "")


@pytest.mark.parametrize(
    ("content", "delimiter", "declared", "values", "is_announced"),
    [
        ('a,b\n"3,7","1,000"\n4,"5,000"\n', ",", None, ["1000", "5000"], True),
        ('a,b\n"3,7","1,000"\n', ",", "bigint", ["1000"], True),
        ('a,b\n"3,7","1,234"\n', ",", "double", ["1234"], True),
        ('a,b\n"3,7",1.085\n', ",", None, ["1.085"], True),
        ('a,b\n1.085,"1,200"\n', ",", None, ["1200"], False),
        ("a;b\n3,7;1,000\n", ";", "bigint", ["1000"], True),
        ("a;b\n3,7;1,000\n", ";", "double", None, True),
        ("a\tb\n3,7\t1,000\n4\t5,000\n", "\t", None, None, True),
        ("a\tb\n3,7\t1,250\n", "\t", "decimal(18,2)", None, True),
        ("a;b\n1,5;1,234\n", ";", None, ["1.234"], True),
        ("a;b\nx;12,500\n", ";", None, ["12500"], True),
        ("a|b\nx|12,500\n", "|", None, ["12500"], False),
        ("a;b\nx;1.500\n", ";", None, ["1.500"], True),
        ("a;b\nx;1.000\n", ";", "bigint", None, True),
        ("a;b\nx;1.234\n", ";", "decimal(18,2)", None, True),
        ("a;b\n2.5;1.000\n", ";", None, ["1"], False),
    ],
)
def test_a_mark_before_three_digits(file, content, delimiter, declared, values, is_announced):
    types = {"b": declared} if declared else {}
    if values is None:
        with pytest.raises(WapError, match=message(2, "is ambiguous") + "decimal_mark"):
            load(file, content, delimiter, **types)
    else:
        seed = load(file, content, delimiter, **types)
        assert (seed.columns[1].values, "column `b`" in log(seed)) == (values, is_announced)


def test_a_column_declared_as_text_shows_no_decimal_mark(file):
    seed = load(file, "tags|revenue\n3,7|1,234\n", "|", tags="string")
    assert (seed.columns[1].values, log(seed)) == (["1234"], "")


@pytest.mark.parametrize(("mark", "values"), [(",", ["1000", "25500"]), (".", ["1.000", "25.500"])])
def test_decimal_mark_settles_it(file, mark, values):
    seed = load(file, "id;budget\n1;1.000\n2;25.500\n", ";", {"decimal_mark": mark})
    assert (seed.columns[1].values, seed.notes) == (values, ())


@pytest.mark.parametrize(
    ("date_format", "declared", "cell", "type_", "value"),
    [
        ("%m/%d/%Y", None, "2/1/2024", "date", "2024-02-01"),
        ("%d/%m/%Y", "date", "2/1/2024", "date", "2024-01-02"),
        ("%d/%m/%Y", None, "2/1/2024 3:04 PM", "timestamp", "2024-01-02 15:04:00"),
        ("%d/%m/%Y", None, "2024-03-04", "date", "2024-03-04"),
        ("%d/%m/%Y", None, "12/25/2024", "string", "12/25/2024"),
        ("%d/%m/%Y", "string", "2/1/2024", "string", "2/1/2024"),
        ("%b %d, %Y", None, "Jan 5, 2024", "date", "2024-01-05"),
        ("%d.%m.%y %Hh%M %z", None, "02.01.24 03h04 +0100", "timestamp", "2024-01-02 03:04:00+01:00"),
        ("%Y%m%d", None, "20240131", "bigint", "20240131"),
        ({"X": "%Y%m%d"}, None, "20240131", "date", "2024-01-31"),
    ],
)
def test_date_format_settles_dates(file, date_format, declared, cell, type_, value):
    assert load_column(file, [cell], declared, date_format=date_format) == SeedColumn("x", type_, [value])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"date_format": each}, "needs a year and a month") for each in ("dd/MM/yyyy", "%d/%M/%Y", "%d/%m", "%Q", 5)),
        ({"date_format": {"x": "%d/%m/%Y"}}, "line 2: `12/25/2024` in column `x` does not fit"),
        ({"decimal_mark": "comma"}, "`decimal_mark` must be"),
    ],
)
def test_a_setting_that_cannot_be_right_is_refused(file, settings, cause):
    with pytest.raises(WapError, match=cause):
        load_column(file, ["12/25/2024"], **settings)


@pytest.mark.parametrize(
    ("content", "table", "said"),
    [
        (",id,v\n0,1,x\n", {"a": ["0"], "id": ["1"], "v": ["x"]}, "column 1 has no header, and is loaded as `a`"),
        (",price\npen,n/a\nink,2\n", {"a": ["pen", "ink"], "price": ["n/a", "2"]}, "no header"),
        ("name,\nAnn,x\nBo,y\n", {"name": ["Ann", "Bo"], "b": ["x", "y"]}, "no header"),
        ("id,ID,id\n1,2,3\n", {"id": ["1"], "ID_2": ["2"], "id_3": ["3"]}, "repeats the name"),
        ("k,v\nx\ny\n", {"k": ["x", "y"], "v": [None, None]}, "2 short rows"),
        ('k,v\n24" pipe,"Big" box\n', {"k": ['24" pipe'], "v": ["Big box"]}, "line 2: text follows a closing quote"),
        ("id,a|b\n1,x|y\n", {"id": ["1"], "a|b": ["x|y"]}, "The comma is used"),
        ("tags\na;b\n1\n", {"tags": ["a;b", "1"]}, ""),
        ("pattern\na;b\nc;d\n", {"pattern": ["a;b", "c;d"]}, ""),
        ("Country codes\ncode,name\nDE,Germany\n", {"code": ["DE"], "name": ["Germany"]}, "skipped as a title"),
        ("In,,Out\nx,y,z\n1,2,3\n", {"x": ["1"], "y": ["2"], "z": ["3"]}, "skipped as a title"),
        ("k,,v\nx,y,z\nw,2,3\n", {"k": ["x", "w"], "b": ["y", "2"], "v": ["z", "3"]}, "no header"),
        ("Sales\n\nregion,2024\nNorth,1\n", {"region": ["North"], "2024": ["1"]}, "header is on line 3"),
    ],
)
def test_an_untidy_table_loads_and_the_log_says_how(file, content, table, said):
    seed = load(file, content)
    assert {column.name: column.values for column in seed.columns} == table
    assert said in log(seed) if said else not log(seed)


# Each export, its declared types, the type and values of its last column, and what the log says.
EXPORTS = [
    ('city,people\na,"12,500"\nb,"830,000"\nc,950\n', {}, "bigint", ["12500", "830000", "950"], ""),
    ('item,price\na,"$1,200"\nb,$35\n', {}, "bigint", ["1200", "35"], ""),
    ('rate,amount\n1.085,"1,200"\n1.271,"3,400"\n', {}, "bigint", ["1200", "3400"], ""),
    ('tags,revenue\n"3,7","1,000"\n4,"5,000"\n', {}, "bigint", ["1000", "5000"], "tags: string"),
    ('tags,revenue\n"3,7","1,000"\n4,"5,000"\n', {"revenue": "bigint"}, "bigint", ["1000", "5000"], "tags: string"),
    ('rule,stores\na,"1,2"\nb,"3,10"\nc,7\n', {}, "double", ["1.2", "3.10", "7"], "stores: string"),
    ("id,x\n1,1.5e-05\n2,2E3\n", {}, "double", ["1.5e-05", "2E3"], ""),
    ("x\n0.333333333\n19.990000000000002\n", {"x": "decimal(18,4)"}, "decimal(18,4)", ["0.3333", "19.99"], ""),
    ("month\n1/1/2024\n2/1/2024\n", {}, "string", ["1/1/2024", "2/1/2024"], "date_format"),
    ("day\n12/25/24\n1/15/24\n", {}, "string", ["12/25/24", "1/15/24"], "date_format"),
    ("code\n10-11-2001\n05-06-2002\n", {}, "string", ["10-11-2001", "05-06-2002"], "date_format"),
    ("version\n1.2.2020\n10.15.2019\n", {}, "date", ["2020-01-02", "2019-10-15"], "version: string"),
    ("code,label,note\na,Alpha,first\nb,Beta\n", {}, "string", ["first", None], "1 short row"),
    ('sku,name\n1,24" monitor\n2,"Big" box\n', {}, "string", ['24" monitor', "Big box"], "closing quote"),
    ("zip\n00412\n", {"zip": "VARCHAR"}, "string", ["00412"], ""),
]


@pytest.mark.parametrize(("content", "declared", "type_", "values", "said"), EXPORTS)
def test_an_ordinary_export_loads_with_its_meaning(file, content, declared, type_, values, said):
    seed = load(file, content, **declared)
    assert (seed.columns[-1].type, seed.columns[-1].values) == (type_, values)
    assert said in log(seed) if said else not log(seed)


def test_every_bad_column_is_named(file):
    with pytest.raises(WapError, match=r"(?s)line 2: `x` in column `a`.*line 3: `q` in column `b`"):
        load(file, "a,b\nx,1\n1,q\n", a="int", b="boolean")


def test_lines_count_empty_rows_and_line_breaks_in_cells(file: Path) -> None:
    seed = load(file, 'sep=,\r\na,b\r\n\r\n1,"x\r\ny"\r\n2,z\r\n')
    assert list(seed.lines) == [4, 6]
    assert seed.columns[1].values == ["x\ny", "z"]


def test_a_header_alone_gives_no_rows(file: Path) -> None:
    seed = load(file, "a;b", b="date")
    assert (seed.columns, seed.lines) == ((SeedColumn("a", "bigint", []), SeedColumn("b", "date", [])), ())


def test_a_quoted_empty_cell_is_a_row_in_a_file_of_one_column(file: Path) -> None:
    assert load(file, 'a\n1\n""\n\n2\n').columns[0].values == ["1", None, "2"]


def test_declaring_the_only_column_says_that_its_header_is_no_title(file: Path) -> None:
    assert load(file, "tags\na;b\n1;2\n", tags="string").columns[0].values == ["a;b", "1;2"]


def test_column_types_ignore_case_and_unknown_keys_are_reported(file: Path) -> None:
    seed = load(file, CLEAN, ID="int", cost="double")
    assert seed.columns[0].type == "int" and "`column_types` names columns that the file lacks: cost" in log(seed)


def test_the_last_of_many_rows_still_decides_the_type(file: Path) -> None:
    column = load_column(file, [*map(str, range(100_000)), "007"])
    assert (column.type, len(column.values)) == ("string", 100_001)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a\nx\nZoë\n".encode("cp1252"), 3),
        ("a\rx\rÉric\r".encode("cp1252"), 3),
        (codecs.BOM_UTF8 + "a\r\nx\r\nÉric".encode("cp1252"), 3),
        ("a\nМосква\n".encode("cp1251"), 2),
        *((CLEAN.encode(name), 1) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le")),
        (gzip.compress(CLEAN.encode()), 1),
        (b"PK\x03\x04\x14\x00", 1),
    ],
)
def test_a_file_that_is_not_utf8_is_refused_with_its_line(file: Path, content: bytes, line: int) -> None:
    with pytest.raises(WapError, match=message(line, "(not UTF-8 text|NUL)") + "it as UTF-8"):
        load(file, content)


def test_read_text_drops_only_the_byte_order_mark(file: Path) -> None:
    file.write_bytes(codecs.BOM_UTF8 + "é\r\n".encode())
    assert read_text(file, "s.csv") == "é\r\n"


def test_a_missing_file_is_named(file: Path) -> None:
    with pytest.raises(WapError, match=r"s\.csv cannot be read"):
        read_text(file, "s.csv")


def test_empty_rows_can_be_kept_as_in_dbt(file):
    seed = load(file, "a,b\n1,2\n\n,\n3,4\n\n", settings={"keep_empty_rows": True})
    assert [column.values for column in seed.columns] == [["1", None, None, "3"], ["2", None, None, "4"]]
    assert not seed.notes
    with pytest.raises(WapError, match="must be true or false"):
        load(file, CLEAN, settings={"keep_empty_rows": "no"})
