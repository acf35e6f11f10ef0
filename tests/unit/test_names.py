import pytest

from dbt.wap.core.errors import WapError
from dbt.wap.core.names import Spellings, check_branch_name, relation_name, split_name
from dbt.wap.write.read_files import snake_case


@pytest.mark.parametrize("parts", [("a", "t"), ("a.b", "t"), ("a", "b.t"), ("a", "x`y")])
def test_a_relation_name_splits_into_its_parts(parts):
    assert split_name(relation_name(*parts)) == parts


@pytest.mark.parametrize(
    ("asked", "stored"),
    [(("A", "NEW"), "a.new"), (("raw", "events"), "Raw.Events"), (("a", "Twin"), "a.Twin"), (("a", "TWIN"), "a.twin")],
)
def test_names_are_found_as_stored_and_new_ones_are_lower_case(asked, stored):
    assert Spellings([], ["Raw.Events", "a.Twin", "a.twin"]).relation(*asked) == stored


@pytest.mark.parametrize("name", ["main", "MAIN", "a b", "../x", "a/../b", "-x", "a;b", "a'b", "a\n", "x" * 201])
def test_bad_branch_names_are_refused(name):
    with pytest.raises(WapError, match="branch"):
        check_branch_name(name)


@pytest.mark.parametrize("name", ["feature/new-mart", "scheduled__2025-03-04T00:00:00+00:00", "42"])
def test_git_branches_and_airflow_run_ids_are_branch_names(name):
    assert check_branch_name(name) == name


@pytest.mark.parametrize(
    ("name", "normal"),
    [("Order ID", "order_id"), ("unitPrice", "unit_price"), ("HTTPCode", "http_code"), (" Größe (cm) ", "größe_cm")],
)
def test_snake_case(name, normal):
    assert snake_case(name) == normal
