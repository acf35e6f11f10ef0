"""Cases of the cross-database macros that dbt's suite leaves out, and that dbt-spark's versions get wrong."""

from datetime import datetime

import pytest
from dbt.tests.util import run_dbt

LETTERS = "(select {} from values ('a,b', 2), ('c', 3), (null, 0), ('d', 1) as letters(letter, place))"
CASES = {
    """dateadd('millisecond', 250, "'2024-01-01 00:00:00.5'")""": datetime(2024, 1, 1, 0, 0, 0, 750000),
    """dateadd('day', 1, "'2024-01-01 00:00:00.5'")""": datetime(2024, 1, 2, 0, 0, 0, 500000),
    """dateadd('week', '1 + 1', "date '2024-01-01'")""": datetime(2024, 1, 15),
    """dateadd('hour', 1.5, "date '2024-01-01'")""": datetime(2024, 1, 1, 1, 30),
    """dateadd('minute', 1440, "date '2024-01-01'")""": datetime(2024, 1, 2),
    """dateadd('QUARTER', -1, "'2024-05-31'")""": datetime(2024, 2, 29),
    """datediff("'2024-01-01 10:00:00'", "'2024-01-01 10:30:00'", 'hour')""": 0,
    """datediff("'2024-01-01 11:01:00'", "'2024-01-01 10:59:00'", 'hour')""": -1,
    """datediff("'1969-12-31 23:59:59.5'", "'1970-01-01 00:00:00'", 'second')""": 1,
    """datediff("'2024-01-01 00:00:00'", "'2024-01-01 00:00:00.5'", 'microsecond')""": 500000,
    """datediff("'1969-12-20'", "'1969-12-21'", 'week')""": 1,
    """datediff("'2024-01-31'", "'2024-04-30'", 'month')""": 3,
    """datediff("'2024-03-31'", "'2024-04-01'", 'quarter')""": 1,
    """split_part("'1d2d3'", "'d'", 2)""": "2",
    """split_part("'a||b||c'", "'||'", -2)""": "b",
    """split_part("'a.b'", "'.'", 3)""": None,
    f""""{LETTERS}".format(listagg('letter', "','", 'order by place desc'))""": "c,a,b,d",
    f""""{LETTERS}".format(listagg('letter', "','", 'order by place', 2))""": "d,a,b",
    """'typeof(' ~ array_construct([], type_string()) ~ ')'""": "array<string>",
    """'cast(1 as ' ~ api.Column.string_type(10) ~ ')'""": "1",
}


class TestMacroEdges:
    @pytest.fixture(scope="class")
    def answers(self, project):
        columns = ", ".join(f"{{{{ {call} }}}} as answer_{number}" for number, call in enumerate(CASES))
        compiled = run_dbt(["compile", "--inline", f"select {columns}"]).results[0].node.compiled_code
        return dict(zip(CASES, project.run_sql(compiled, fetch="one"), strict=True))

    @pytest.mark.parametrize("call", CASES)
    def test_the_macro_gives_what_dbt_defines(self, answers, call):
        assert answers[call] == CASES[call]
