"""Passwords as people choose them: short, a plain word, or the same as the user's name."""

import pytest

from dbt.wap.core import secrets
from dbt.wap.core.secrets import remember, without_secrets

PASSWORDS = ["postgres", "password", "dbt", "hunter2", "sunshine", "Summer2024", "p%40ss%2Fword"]


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(secrets, "_known", set())
    monkeypatch.setattr(secrets, "_public", set())


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_is_hidden_where_it_is_given_and_the_address_stays_whole(password):
    remember({"state": f"postgresql://dbt:{password}@db:5432/postgres"})
    assert without_secrets(f"Bad URL postgresql://dbt:{password}@db:5432/postgres.") == (
        "Bad URL postgresql://dbt:*****@db:5432/postgres."
    )
    assert without_secrets(f"jdbc:postgresql://db/postgres?passwd={password}&ssl=true") == (
        "jdbc:postgresql://db/postgres?passwd=*****&ssl=true"
    )
    assert without_secrets(f"{{'jdbc.secret': '{password}'}}") == "{'jdbc.secret': '*****'}"


def test_a_word_is_hidden_on_its_own_and_a_random_secret_anywhere():
    remember({"password": "sunshine", "token": "x7Kq9-Zp2w", "header.X-Auth": "x7Kq9-Zp2w"})
    assert without_secrets("sunshine is wrong for sunshines, as is Bearer%20x7Kq9-Zp2w") == (
        "***** is wrong for sunshines, as is Bearer%20*****"
    )


def test_in_a_list_of_settings_the_password_is_hidden_and_the_same_user_name_is_not():
    remember({"state": "postgresql://postgres:postgres@db/lake"})
    rows = [("lake.jdbc.user", "postgres"), ("lake.jdbc.password", "postgres")]
    assert [secrets.setting_without_secrets(row)[1] for row in rows] == ["postgres", "*****"]
