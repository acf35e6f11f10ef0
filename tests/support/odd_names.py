"""Quotes, backticks, semicolons, slashes and other scripts, wherever a user can put them."""

from tests.support.models import table

ODD = 'it\'s "a" `b`; --/\\ ${x} %s 東京'
BRANCH = "team/a:b+c.d-e"


def build_with_odd_names(project, alias="o'k; `x` % 東京"):
    quoted = "`" + ODD.replace("`", "``").replace("${x}", "") + "`"
    project.configure(quoting={"identifier": True}, models={"+persist_docs": {"relation": True, "columns": True}})
    described = {"name": "orders", "description": ODD, "config": {"alias": alias, "tblproperties": {ODD: ODD}}}
    project.write(
        {
            "seeds/words.csv": 'word\n"' + ODD.replace('"', '""') + '"\n',
            "models/orders.sql": table(f"select word, 1 as {quoted} from {{{{ ref('words') }}}}"),
            "models/schema.yml": {
                "models": [{**described, "columns": [{"name": "word", "description": ODD, "data_tests": ["unique"]}]}]
            },
        }
    )
    for _ in range(2):
        project.dbt("build", "--full-refresh", branch=BRANCH)
        assert len(project.wap("diff", BRANCH, "--rows", "--json")["relations"]) == 2
        project.wap("publish", BRANCH)
    assert "Nothing to do" in project.dbt("build")
    project.wap("undo", "--yes")

    stored = project.table(f"a.{alias}")
    assert (stored.properties["comment"], stored.properties[ODD], stored.schema().find_field("word").doc) == (ODD,) * 3
    assert stored.schema().column_names[1] == ODD.replace("${x}", "")
    assert project.wap("profile", "orders", "--json")["columns"][0]["min"] == ODD
