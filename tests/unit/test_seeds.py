import codecs
import csv
import gzip
import io
from pathlib import Path

import pytest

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


def load(file: Path, content: str | bytes, delimiter: str = ",", **column_types: str) -> Seed:
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_seed(file, shown_as="seeds/s.csv", delimiter=delimiter, column_types=column_types)


def load_column(file: Path, cells: list[str], declared: str | None = None) -> SeedColumn:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows([("n", "x"), *enumerate(cells)])
    return load(file, text.getvalue(), **({"x": declared} if declared else {})).columns[1]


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
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_ways_of_saving_give_the_same_table(file: Path, content: str) -> None:
    assert load(file, content).columns == TABLE


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 1, "empty"),
        ("Prices\n\n" + CLEAN, 1, "title"),
        ("\nPrices,,\n" + CLEAN, 2, "title"),
        ("Prices\n" + CLEAN.replace(",", ";"), 1, "title"),
        ("Prices\nMarch\n" + CLEAN.replace(",", "\t"), 1, "title"),
        ("Prices, March\n" + CLEAN, 2, "3 cells, but the header on line 1 has 2"),
        (CLEAN + "3,Cy,1,5\n", 4, "4 cells"),
        (CLEAN + "3,Cy\n", 4, "2 cells"),
        ("price,note\n2,a\n1,5,\n", 3, "3 cells"),
        ("a;b\n1;2\n3\n", 3, "1 cell"),
        ("id, ID\n1,2\n", 1, "duplicate header: columns 1 and 2"),
        ("a,,c\n1,2,3\n", 1, "column 2 has no header"),
        (CLEAN + CLEAN, 4, "repeats the header"),
        ('a,b\n1,"open\n2,x\n', 2, "never closed"),
        ('a,b\n1,"open\n2,"x"\n', 2, "runs on to line 3"),
        ('a,b\n1,"5" pipe\n', 2, "follows a closing quote"),
        ("a;b,c\n1;2,3\n", 1, "delimiter could be"),
        ("a;b\n1,5;1.234\n", 2, "1.234 or 1234"),
        ("a;b\nx;950\ny;1.500\n", 3, "1.500 or 1500"),
        ("a;b\n1.5;1,234\n", 2, "1.234 or 1234"),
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
        ('"a;b",c\n1;2,3\n', ",", ["a;b", "c"]),
        ("a;b,c\n1;2\n", ",", ["a", "b,c"]),
        ("a|b\nx\ny\n", ",", ["a|b"]),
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
        ["+4915112345678"],
        ["612 345 678", "699 000 111"],
        ["192.168.100.200", "10.100.100.100"],
        ["12E3", "7"],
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
        ("decimal(38, 2)", "9" * 36 + ".990", "9" * 36 + ".99"),
        ("numeric(4,4)", "1.5e-3", "0.0015"),
        ("decimal(4,2)", "+1,5", "1.5"),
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
        (None, ["5", "1,234"], "1.234 or 1234"),
        (None, ["2.5", "1,5"], "decimal comma, but `2.5` on line 2"),
        (None, ["01/01/2024", "01/02/2024"], "2024-02-01 with the day first"),
        (None, ["01/31/2024", "31/01/2024"], "month first"),
        (None, ["", "31/01/24"], "two digits"),
        ("date", ["", "01.02.2024"], "ambiguous"),
        ("decimal(9,3)", ["", "1,234"], "ambiguous"),
        ("int", ["1", "1.5"], "not a whole number"),
        ("int", ["1", "2147483648"], "outside the range"),
        ("int", ["1", "n/a"], "not a number"),
        ("int", ["$1", "€1"], "unit"),
        ("decimal(4,2)", ["1", "0.125"], "rounded"),
        ("decimal", ["1", "0.5"], "rounded"),
        ("decimal(4,2)", ["1", "100"], "more than 2 digits"),
        ("double", ["1", "12345678901234567891"], "lose digits"),
        ("float", ["1", "1e39"], "out of range"),
        ("boolean", ["true", "2"], "not a boolean"),
        ("date", ["", "2023-02-29"], "not a valid date"),
        ("timestamp", ["", "2024-01-02 03:04:05.1234567"], "microseconds"),
        ("timestamp_ntz", ["", "2024-01-02T03:04:05Z"], "zone"),
    ],
)
def test_a_doubtful_value_is_refused_until_its_column_is_declared_string(
    file: Path, declared: str | None, cells: list[str], cause: str
) -> None:
    with pytest.raises(WapError, match=message(3, cause) + "x: string"):
        load_column(file, cells, declared)
    assert load_column(file, cells, "string").values == [cell or None for cell in cells]


@pytest.mark.parametrize(
    ("content", "value"),
    [("a;b\n1,5;1,234\n", "1.234"), ('a,b\n1.5,"1,234"\n', "1234"), ("a;b\nx;1.500\n", "1.500")],
)
def test_other_columns_settle_the_decimal_mark(file: Path, content: str, value: str) -> None:
    assert load(file, content).columns[1].values == [value]


def test_lines_count_empty_rows_and_line_breaks_in_cells(file: Path) -> None:
    seed = load(file, 'sep=,\r\na,b\r\n\r\n1,"x\r\ny"\r\n2,z\r\n')
    assert list(seed.lines) == [4, 6]
    assert seed.columns[1].values == ["x\ny", "z"]


def test_a_header_alone_gives_no_rows(file: Path) -> None:
    seed = load(file, "a;b", b="date")
    assert seed == Seed((SeedColumn("a", "bigint", []), SeedColumn("b", "date", [])), ())


def test_a_quoted_empty_cell_is_a_row_in_a_file_of_one_column(file: Path) -> None:
    assert load(file, 'a\n1\n""\n\n2\n').columns[0].values == ["1", None, "2"]


def test_declaring_the_only_column_says_that_its_header_is_no_title(file: Path) -> None:
    assert load(file, "tags\na;b\nc;d\n", tags="string").columns[0].values == ["a;b", "c;d"]


def test_column_types_ignore_case_and_unknown_keys_are_reported(file: Path) -> None:
    seed = load(file, CLEAN, ID="int", cost="double")
    assert (seed.columns[0].type, seed.unknown_types) == ("int", ("cost",))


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
        ("Город\nМосква\n".encode("utf-16-le"), 2),
        (gzip.compress(CLEAN.encode()), 1),
        (b"PK\x03\x04\x14\x00", 1),
        ("é\nx\0y\n".encode(), 2),
    ],
)
def test_a_file_that_is_not_utf8_is_refused_with_its_line(file: Path, content: bytes, line: int) -> None:
    with pytest.raises(WapError, match=message(line, "not UTF-8 text") + "it as UTF-8"):
        load(file, content)


def test_read_text_drops_only_the_byte_order_mark(file: Path) -> None:
    file.write_bytes(codecs.BOM_UTF8 + "é\r\n".encode())
    assert read_text(file, "s.csv") == "é\r\n"


def test_a_missing_file_is_named(file: Path) -> None:
    with pytest.raises(WapError, match=r"s\.csv cannot be read"):
        read_text(file, "s.csv")
