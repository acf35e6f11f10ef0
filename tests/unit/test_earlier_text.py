import hashlib
from pathlib import Path

from dbt.adapters.spark_wap.project.earlier_text import as_first_released

MACROS = Path(__file__).parents[2] / "dbt" / "include" / "spark_wap" / "macros" / "tests"


def test_the_test_macros_are_known_by_their_released_text_so_that_waivers_hold():
    texts = {each.stem: as_first_released(each.read_text()) for each in MACROS.glob("*.sql")}
    assert {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()} == {
        "conditions": "8279128577d8c445",
        "history": "af96f7527e84a16b",
        "not_null": "606e01f279d33662",
        "reconciles": "2af06b05869c0df7",
        "rows": "f42a2dcc1ebfb04f",
    }
