import copy
import json

import pytest
import yaml
from dbt_common.clients.jinja import get_template

from dbt.adapters.spark_wap.adapter_type import ADAPTER_TYPE


def rendered(text, kind):
    context = {"target": {"type": kind}, "adapter": {"type": lambda: kind}, "by_type": {"spark": "s", "other": "o"}}
    return get_template(text, context).render(context)


@pytest.mark.parametrize("subject", ["target.type", "adapter.type()"])
@pytest.mark.parametrize(
    "check",
    [
        "T == 'spark'",
        "'spark' == T",
        "T != 'spark'",
        "T in ('bigquery', 'spark')",
        "T not in ['spark', 'databricks']",
        "T == 'databricks'",
        "T | lower == 'spark'",
        "T | string | trim == 'spark'",
        "T is in ['spark']",
        "T in by_type",
        "T in ['SPARK'] | map('lower')",
        "T not in by_type",
        "by_type[T]",
        "by_type.get(T, 'default')",
        "{'postgres': 1}.get(T, 'default')",
    ],
)
def test_a_check_written_for_dbt_spark_gives_its_answer(subject, check):
    text = "{{ " + check.replace("T", subject) + " }}"
    assert rendered(text, ADAPTER_TYPE) == rendered(text, "spark")


@pytest.mark.parametrize(
    "text",
    [
        "{{ target.type }}_{{ adapter.type() ~ '' }}_{{ target.type | upper }}_{{ target | tojson }}",
        "{{ target.type == 'spark_wap' }} {{ target.type != 'spark_wap' }} {{ target.type.startswith('spark') }}",
        "{{ {'spark': 1, 'spark_wap': 2}[target.type] }} {{ {'spark_wap': 2}.get(adapter.type()) }}",
        "{% if target.type == 'spark' %}old{% elif target.type == 'spark_wap' %}ours{% else %}other{% endif %}",
        "{% if target.type in ['spark'] %}old{% else %} {% if target.type == 'spark_wap' %}ours{% endif %}{% endif %}",
        "{{ 'old' if adapter.type() == 'spark' else 'ours' if adapter.type() == 'spark_wap' else 'other' }}",
        "{% if target.type == 'spark_wap' %}ours{% elif target.type == 'spark' %}old{% endif %}",
    ],
)
def test_a_check_written_for_this_adapter_keeps_its_answer(text):
    assert rendered(text, ADAPTER_TYPE) == rendered(text, "spark_wap")
    assert "old" not in rendered(text, ADAPTER_TYPE)


@pytest.mark.parametrize("kind, expected", [("spark", "old s"), ("other", "neither o")])
def test_other_adapters_in_the_process_are_left_alone(kind, expected):
    text = "{% if target.type == 'spark' %}old{% elif target.type == 'spark_wap' %}ours{% else %}neither{% endif %}"
    assert rendered(text + " {{ by_type[target.type] }}", kind) == expected


def test_it_is_stored_as_this_adapter_s_name():
    assert json.dumps(ADAPTER_TYPE) == '"spark_wap"'
    assert yaml.safe_dump([ADAPTER_TYPE]) == "- spark_wap\n"
    assert copy.deepcopy(ADAPTER_TYPE) == "spark"
