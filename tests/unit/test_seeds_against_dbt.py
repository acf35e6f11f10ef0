"""Random ordinary CSV files, read here and by dbt's own loader. `SEED_FILES=50000` makes it a long run.

Each cell is written from a value, so what it means is known without either reader.
"""

import csv
import io
import os
import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest
from dbt_common.clients.agate_helper import from_csv

from dbt.adapters.spark_wap.jinja.seed_differences import differences_from_dbt
from dbt.wap.write.seeds.reader import read_seed

FILES = int(os.environ.get("SEED_FILES", "400"))
FIRST = int(os.environ.get("SEED", "0"))
MANUAL = Path(__file__).parents[2] / "docs" / "seeds.md"
WORDS = [
    "Ann",
    "Zoë",
    "東京",
    "O'Neil",
    "a, b",
    'say "hi"',
    '24" pipe',
    "two\nlines",
    " padded ",
    "a;b",
    "x|y",
    "NA",
    "\\",
]
NAMES = ["id", "name", "Unit Price", "größe", "total, net", "a", "b", "2024", "rate %", "x|y", "day"]


def whole(pick, least=0):
    return pick.randint(least, 10 ** pick.randint(max(1, len(str(least))), 12))


def amount(pick, places=None):
    return Decimal(whole(pick) * pick.choice((1, 1, -1))).scaleb(-(places or pick.randint(1, 6)))


def day(pick, days=(1, 28)):
    return date(pick.randint(1900, 2099), pick.randint(1, 12), pick.randint(*days))


def moment(pick):
    return datetime.fromisoformat(str(day(pick))) + timedelta(seconds=pick.randrange(86_400))


def zoned(pick):
    return moment(pick).replace(tzinfo=timezone(timedelta(minutes=30 * pick.randint(-20, 24))))


def with_microseconds(pick):
    return moment(pick).replace(microsecond=pick.randrange(1, 10**6))


def continental(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


class Kind(NamedTuple):
    value: object  # Makes what a cell means.
    spell: object = str
    listed_as: str = ""  # For an intended difference, the example in the manual's list.


KINDS = {
    "whole": Kind(whole),
    "negative": Kind(lambda pick: -whole(pick)),
    "padded": Kind(whole, " {} ".format),
    "pandas' whole": Kind(whole, "{}.0".format),
    "long": Kind(lambda pick: pick.randrange(10**25)),
    "fraction": Kind(amount, "{:f}".format),
    "float": Kind(lambda pick: Decimal(repr(pick.random() * 10 ** pick.randint(-9, 20)))),
    "scientific": Kind(lambda pick: amount(pick, 2), "{:E}".format),
    "thousands": Kind(lambda pick: pick.randrange(10**6), "{:,}".format),
    "millions": Kind(lambda pick: amount(pick, 2), "{:,}".format),
    "dollars": Kind(lambda pick: pick.randrange(10**6), "${:,}".format),
    "debts": Kind(lambda pick: amount(pick, 2), lambda value: f"{'-' * (value < 0)}£{abs(value):,}"),
    "euros": Kind(lambda pick: amount(pick, 2), "{} €".format),
    "percent": Kind(lambda pick: amount(pick, 1), "{}%".format),
    "change": Kind(lambda pick: amount(pick, 2), "{:+}".format),
    "boolean": Kind(lambda pick: pick.random() < 0.5),
    "Excel's boolean": Kind(lambda pick: pick.random() < 0.5, lambda value: str(value).upper()),
    "date": Kind(day),
    "unpadded date": Kind(day, lambda value: f"{value.year}-{value.month}-{value.day}"),
    "timestamp": Kind(moment),
    "ISO timestamp": Kind(with_microseconds, datetime.isoformat),
    "zoned": Kind(zoned, datetime.isoformat),
    "words": Kind(lambda pick: pick.choice(WORDS)),
    "yes": Kind(lambda pick: pick.choice(("yes", "no", "Y"))),
    "time": Kind(lambda pick: f"{moment(pick):%H:%M}"),
    "month": Kind(lambda pick: f"{day(pick):%Y-%m}"),
    "version": Kind(lambda pick: f"{pick.randrange(20)}.{pick.randrange(20)}.{pick.randrange(20)}"),
    "seat": Kind(lambda pick: f"{pick.randrange(40)}{pick.choice('ADF')}"),
    "date in doubt": Kind(lambda pick: f"{pick.randint(1, 6)}/{pick.randint(7, 12)}/2024"),
    "short year": Kind(lambda pick: f"{day(pick):%m/%d/%y}"),
    "named month": Kind(lambda pick: f"{day(pick):%b %d, %Y}"),
    "zip": Kind(lambda pick: f"{pick.randrange(9999):05}", listed_as="007"),
    "phone": Kind(lambda pick: f"+{pick.randrange(10**10, 10**11)}", listed_as="+4915112345678"),
    "part": Kind(lambda pick: f"{pick.randint(10, 99)}E{pick.randrange(9)}", listed_as="12E3"),
    "list": Kind(lambda pick: ",".join(str(pick.randrange(20)) for _ in range(3)), listed_as="1,2,3"),
    "underscore": Kind(lambda pick: f"{day(pick):%Y_%m}", listed_as="2024_01"),
    "surname": Kind(lambda pick: "Null", listed_as="Null"),
    "decimal comma": Kind(lambda pick: amount(pick, 2), continental, listed_as="3,10"),
    "day first": Kind(lambda pick: day(pick, (13, 28)), "{:%d/%m/%Y}".format, listed_as="31/01/2024"),
    "month first": Kind(lambda pick: day(pick, (13, 28)), "{:%m.%d.%Y}".format, listed_as="10.15.2019"),
    "fine timestamp": Kind(with_microseconds, listed_as="2024-01-31 10:00:00.5"),
}


class Sample(NamedTuple):
    text: str
    delimiter: str
    kinds: list
    columns: list  # What each cell means.


def random_file(pick):
    kinds = pick.choices(list(KINDS), k=pick.randint(1, 6))
    # With semicolons or decimal commas beside it, a lone `1.234` is in doubt. test_seeds.py has those cases.
    delimiter = "," if {"decimal comma", "fraction"} & set(kinds) else pick.choice(",,,,;\t|")
    names = pick.sample(NAMES, len(kinds))
    if len(kinds) > 1 and pick.random() < 0.2:
        names[pick.randrange(len(names))] = pick.choice(("", names[0]))
    rows, lines, is_ragged = [], [names], pick.random() < 0.2
    for number in range(pick.randint(1, 8)):
        full = pick.randrange(len(kinds))
        row = [
            KINDS[kind].value(pick) if not number or at == full or pick.random() < 0.8 else None
            for at, kind in enumerate(kinds)
        ]
        cells = [
            pick.choice(("", "", "null", "NULL")) if value is None else KINDS[kind].spell(value)
            for kind, value in zip(kinds, row, strict=True)
        ]
        while is_ragged and not cells[-1]:
            cells.pop()
        rows.append(row)
        lines.append(cells)
    text, ending = io.StringIO(), pick.choice(("\n", "\r\n"))
    quoting = pick.choice((csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(lines)
    saved = pick.choice(("", "\ufeff")) + text.getvalue().removesuffix(pick.choice(("", ending)))
    return Sample(saved, delimiter, kinds, [list(column) for column in zip(*rows, strict=True)])


def values_of(column):
    parse = {
        "string": str,
        "boolean": "true".__eq__,
        "date": date.fromisoformat,
        "double": lambda text: Decimal(repr(float(text))),
        "timestamp": lambda text: datetime.strptime(
            text, f"%Y-%m-%d %H:%M:%S{'.%f' * ('.' in text)}{'%z' * (text[-6] in '+-')}"
        ),
    }.get(column.type, Decimal)
    return [None if text is None else parse(text) for text in column.values]


def type_in_dbt_spark(values):
    present = [value for value in values if value is not None]
    if isinstance(present[0], Decimal):
        return "bigint" if all(value == int(value) for value in present) else "double"
    return {str: "string", bool: "boolean", date: "date", datetime: "timestamp"}[type(present[0])]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # agate's, of the columns that it renames.
def test_random_files_keep_their_meaning_and_differ_from_dbt_only_as_listed(tmp_path):
    file, differing = tmp_path / "s.csv", set()
    for number in range(FIRST, FIRST + FILES):
        sample = random_file(random.Random(number))
        file.write_bytes(sample.text.encode())
        theirs = from_csv(str(file), [], sample.delimiter)
        shown = f"SEED={number}\n{sample.text}"
        seed = read_seed(file, shown_as=f"SEED={number}", delimiter=sample.delimiter, column_types={})
        differences = list(differences_from_dbt(seed, has_date_format=False, has_decimal_mark=False))
        assert tuple(column.name for column in seed.columns) == theirs.column_names, shown
        for ours, dbts, kind, meant in zip(seed.columns, theirs.columns, sample.kinds, sample.columns, strict=True):
            assert values_of(ours) == meant, shown
            about = f"in column `{ours.name}`"
            if list(dbts) == meant:
                assert not any(about in note for note in differences), shown
                # dbt-spark's bigint cannot hold these.
                is_huge = any(isinstance(value, Decimal) and abs(value) >= 2**63 for value in dbts)
                assert is_huge or ours.type == type_in_dbt_spark(dbts), shown
            else:
                assert KINDS[kind].listed_as, shown
                assert any(about in note and ": string}" in note for note in (*seed.notes, *differences)), shown
                differing.add(KINDS[kind].listed_as)
    listed = MANUAL.read_text().partition("## Differences from dbt")[2]
    assert [example for example in differing if f"`{example}`" not in listed] == []
