"""The types that the release gave to the columns that it read correctly, in files from test_seeds_against_dbt.py."""

import json

from dbt.wap.write.seeds.reader import read_seed
from tests.support.golden import FOLDER


def test_what_the_release_read_correctly_keeps_its_type(tmp_path):
    file = tmp_path / "s.csv"
    for text, delimiter, types in json.loads((FOLDER / "seed_types.json").read_text()):
        file.write_bytes(text.encode())
        seed = read_seed(file, shown_as="s.csv", delimiter=delimiter, column_types={})
        assert {column.name: column.type for column in seed.columns if column.name in types} == types, text
