"""A publish that is refused or cut off loses no relation, and reports only what main shows. No Spark is needed."""

import uuid
from contextlib import closing

import pytest
import requests
from pyiceberg.types import DecimalType, ListType

from dbt.wap.catalogs.shared.lazy import LazyMain
from dbt.wap.core.errors import RefusedError, UnknownOutcomeError, WapError
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.iceberg.identity import content_id
from dbt.wap.lake.workspace import take
from dbt.wap.state.publications import PublicationLog
from tests.support.lake import open_lake, publish_branch, stage, written
from tests.support.versions import adding, expire, in_turn, stage_rename

NAME = "a.one"
FORGETFUL = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}


@pytest.fixture
def shop(lake_on, rest_proxy):
    shop = lake_on("rest")
    shop.keys["catalog"]["uri"] = rest_proxy.url
    shop.profile()
    return shop


@pytest.fixture
def lake(shop):
    with closing(open_lake(shop.root, **shop.keys)) as lake:
        yield lake


def new_branch(lake):
    vars(lake).pop("outline", None)  # Each command lists main once.
    return lake.branches.open(lake.branches.unused_name("b"), "named", "manual")


def new_view(lake):
    location, sql = f"{lake.settings.catalog.warehouse}/a/one", {"type": "sql", "dialect": "spark", "sql": "select 7"}
    version = {"version-id": 1, "schema-id": 0, "timestamp-ms": 1, "summary": {}, "default-namespace": ["a"]}
    column = {"id": 1, "name": "id", "type": "int", "required": False}
    document = {
        "view-uuid": str(uuid.uuid4()),
        "format-version": 1,
        "location": location,
        "current-version-id": 1,
        "versions": [{**version, "representations": [sql]}],
        "version-log": [],
        "schemas": [{"schema-id": 0, "type": "struct", "fields": [column]}],
    }
    file = f"{lake.settings.root}/{uuid.uuid4()}.metadata.json"
    lake.storage.write_metadata(file, document)
    return Pointer("view", file)


def staged_anew(lake, kind, value=1):
    """A branch on which another table, or a view, or nothing has taken the name."""
    branch = new_branch(lake)
    take(lake, branch, [NAME])
    new = kind and (new_view(lake) if kind == "view" else written(lake, NAME, None, adding(value)))
    branch.pointers.apply(Changes({NAME: Change(branch.pointers.get([NAME]).get(NAME), new)}))
    return branch


def publish(lake, branch):
    return publish_branch(lake, branch.name).publication


def on_main(shop):
    catalog = shop.catalog()
    views = {".".join(name): "view" for name in catalog.list_views("a")}
    return views | {".".join(name): shop.ids(".".join(name)) for name in catalog.list_tables("a")}


def is_creation(method, path):
    return method == "POST" and path.endswith(("/a/views", "/a/tables/one"))


REPLACEMENTS = [("view", "table"), ("table", "view"), ("table", "table")]


@pytest.mark.parametrize("status", [403, 409])
@pytest.mark.parametrize(("old", "new"), REPLACEMENTS)
def test_a_relation_stays_if_its_replacement_is_refused(shop, lake, rest_proxy, old, new, status):
    publish(lake, staged_anew(lake, old))
    before, branch = on_main(shop), staged_anew(lake, new, 2)
    rest_proxy.fault = lambda method, path: status if is_creation(method, path) else None

    with pytest.raises(WapError, match=f"was given up: .* answered {status}"):
        publish(lake, branch)

    assert on_main(shop) == before
    rest_proxy.fault = lambda *_: None
    assert publish(lake, branch)
    assert on_main(shop) == {NAME: "view" if new == "view" else [2]}


@pytest.mark.parametrize("ending", ["finish", "give up"])
@pytest.mark.parametrize("sent", range(3))
@pytest.mark.parametrize(("old", "new"), REPLACEMENTS[:2])
def test_a_replacement_that_is_cut_off_ends_with_one_of_the_two(shop, lake, rest_proxy, old, new, sent, ending):
    publish(lake, staged_anew(lake, old))
    branch, writes = staged_anew(lake, new), []

    def fail_from_then_on(method, _):
        writes.extend([method] * (method != "GET"))
        return 500 if len(writes) > sent else None

    rest_proxy.fault = fail_from_then_on
    with pytest.raises(UnknownOutcomeError, match="is unfinished"):
        publish(lake, branch)
    rest_proxy.fault = lambda *_: None

    said = shop.wap("publish", *["--give-up"] * (ending == "give up"))

    kind = old if "Main is unchanged" in said else new
    assert kind == (old if ending == "give up" and sent < 2 else new)
    assert on_main(shop) == {NAME: "view" if kind == "view" else [1]}


def test_a_server_that_cannot_rename_is_sent_no_drop_for_a_replacement(shop, rest_proxy):
    rest_proxy.edit_config = lambda it: {**it, "endpoints": [each for each in it["endpoints"] if "rename" not in each]}
    with closing(open_lake(shop.root, **shop.keys)) as lake:
        publish(lake, staged_anew(lake, "table"))
        with pytest.raises(WapError, match="cannot rename"):
            publish(lake, staged_anew(lake, "view"))
    assert on_main(shop) == {NAME: [1]}


@pytest.mark.parametrize("kind", ["rest", "hive", "glue"])
def test_a_renamed_table_stays_if_its_new_name_is_refused(lake_on, kind, monkeypatch):
    shop = lake_on(kind)
    with closing(open_lake(shop.root, **shop.keys)) as lake:
        publish(lake, staged_anew(lake, "table"))
        stage_rename(lake, branch := new_branch(lake), NAME, "a.two")
        owner = lake.catalog.main._api.client if kind == "rest" else lake.catalog.main
        step = "call" if kind == "rest" else "_swap"
        send = getattr(owner, step)

        def refuse(*arguments, **keywords):
            if "GET" not in arguments and ("'two'" in repr(arguments) or "a.two" in arguments):
                raise RefusedError("As the test asked.")
            return send(*arguments, **keywords)

        monkeypatch.setattr(owner, step, refuse)
        with pytest.raises(WapError, match="As the test asked"):
            publish(lake, branch)
    assert shop.ids(NAME) == [1]


@pytest.mark.parametrize("refused", [False, True])
def test_a_table_that_is_written_and_renamed_over_another_arrives_whole_or_not_at_all(shop, lake, rest_proxy, refused):
    stage(lake, branch := staged_anew(lake, "table"), "a.two", 2)
    publish(lake, branch)
    stage(lake, branch := new_branch(lake), "a.two", 3)
    stage_rename(lake, branch, "a.two", NAME)
    if refused:
        rest_proxy.fault = lambda method, path: 403 if is_creation(method, path) else None
        with pytest.raises(WapError, match="was given up"):
            publish(lake, branch)
    else:
        number = publish(lake, branch)
        assert on_main(shop) == {NAME: [2, 3]}
        shop.wap("undo", str(number), "--yes")
    assert on_main(shop) == {NAME: [1], "a.two": [2]}


def test_two_tables_can_trade_names(shop, lake):
    stage(lake, branch := staged_anew(lake, "table"), "a.two", 2)
    publish(lake, branch)
    branch = new_branch(lake)
    for old, new in [(NAME, "a.spare"), ("a.two", NAME), ("a.spare", "a.two")]:
        stage_rename(lake, branch, old, new)
    assert publish(lake, branch)
    assert on_main(shop) == {NAME: [2], "a.two": [1]}


@pytest.mark.parametrize("how", ["rename", "undo a drop"])
def test_the_next_row_id_never_falls(shop, lake, rest, how):
    tables = f"http://127.0.0.1:{rest.port}/v1/namespaces/a/tables"
    sample = lake.storage.metadata(written(lake, NAME, None, adding(1)).location)
    shop.catalog().create_namespace("a")
    creation = {"name": "one", "schema": sample.schema, "properties": {"format-version": "3"}}
    requests.post(tables, json=creation).raise_for_status()
    for number, first, rows in [(1, 0, 1000), (2, 1000, 10)]:
        ids = {"snapshot-id": number, "sequence-number": number, "first-row-id": first, "added-rows": rows}
        updates = [
            {"action": "add-snapshot", "snapshot": {**sample.snapshot, **ids}},
            {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": number},
            *[{"action": "remove-snapshots", "snapshot-ids": [1]}] * (number == 2),
        ]
        requests.post(f"{tables}/one", json={"requirements": [], "updates": updates}).raise_for_status()

    if how == "rename":
        stage_rename(lake, branch := new_branch(lake), NAME, "a.two")
        publish(lake, branch)
    else:
        shop.wap("undo", str(publish(lake, staged_anew(lake, None))), "--yes")

    (name,) = requests.get(tables).json()["identifiers"]
    assert requests.get(f"{tables}/{name['name']}").json()["metadata"]["next-row-id"] == 1010


@pytest.mark.parametrize("kind", ["table", "view"])
def test_the_servers_own_file_has_the_content_id_of_what_was_staged(lake, kind):
    def add_columns(table):
        with table.update_schema() as update:
            update.add_column("prices", ListType(0, DecimalType(9, 2), element_required=False), doc="In euros")

    branch, seen = staged_anew(lake, kind), []
    for change in [None, in_turn(adding(2), add_columns)][: 2 if kind == "table" else 1]:
        staged = lake.branches.recover(branch).pointers.get([NAME])[NAME]
        if change:
            branch.pointers.apply(Changes({NAME: Change(staged, staged := written(lake, NAME, staged, change))}))
        publish(lake, branch)
        published = lake.catalog.main.get([NAME])[NAME]
        seen.append(content_id(lake.storage.metadata(published.location)))
        assert published != staged and seen[-1] == content_id(lake.storage.metadata(staged.location))
    assert len(set(seen)) == len(seen)


def test_publications_are_undone_from_the_latest_back(shop, lake):
    publish(lake, staged_anew(lake, "table"))
    for value in (2, 3):
        stage(lake, branch := new_branch(lake), NAME, value)
        publish(lake, branch)
    for number in ("3", "2"):
        shop.wap("undo", number, "--yes")
    assert on_main(shop) == {NAME: [1]}


class Crash(BaseException):
    pass


def leave_pending(shop, monkeypatch, *, sent, properties=FORGETFUL):
    """An append of 2 to a table that, by default, keeps one earlier metadata file."""
    with closing(open_lake(shop.root, **shop.keys)) as lake:
        publish(lake, staged_anew(lake, "table"))
        shop.table(NAME).transaction().set_properties(properties).commit_transaction()
    with closing(open_lake(shop.root, **shop.keys)) as lake, monkeypatch.context() as patch, pytest.raises(Crash):
        stage(lake, branch := new_branch(lake), NAME, 2)

        def crash(*_):
            raise Crash

        patch.setattr(*((PublicationLog, "conclude") if sent else (LazyMain, "commit")), crash)
        publish(lake, branch)


def statuses(shop):
    with closing(open_lake(shop.root, **shop.keys)) as lake:
        return [each.status for each in lake.publications.latest(None)]


@pytest.mark.parametrize(("kind", "sent"), [("rest", False), ("rest", True), ("glue", False)])
def test_later_commits_that_delete_the_old_metadata_do_not_change_the_outcome(lake_on, monkeypatch, kind, sent):
    shop = lake_on(kind)
    leave_pending(shop, monkeypatch, sent=sent)
    in_turn(adding(7), adding(8), adding(9))(shop.table(NAME))

    shop.wap("gc", "--yes")  # It finishes the journal, as any command that writes does.

    assert (shop.ids(NAME), statuses(shop)) == ([1, *[2] * sent, 7, 8, 9], ["complete"] * (1 + sent))


def test_a_write_on_top_of_a_pending_publication_is_not_undone_with_it(lake_on, monkeypatch):
    shop = lake_on("rest")
    leave_pending(shop, monkeypatch, sent=True, properties={"team": "sales"})
    adding(7)(shop.table(NAME))
    assert "someone else has changed it" in shop.wap("undo", "2", "--yes", code=1)


@pytest.mark.parametrize("kind", ["rest", "glue"])
def test_an_outcome_that_main_no_longer_shows_is_not_guessed(lake_on, monkeypatch, kind):
    shop = lake_on(kind)
    leave_pending(shop, monkeypatch, sent=True)
    in_turn(adding(7), adding(8), expire)(shop.table(NAME))

    assert "no longer shows whether it took a.one" in shop.wap("publish", code=2)
    said = shop.wap("publish", "--give-up", code=2)

    assert "Not known: a.one" in said and "Main is unchanged" not in said
    assert statuses(shop) == ["partial", "complete"]


def test_a_publication_whose_schema_drop_got_no_answer_is_not_complete(shop, lake, rest_proxy):
    publish(lake, staged_anew(lake, "table"))
    branch = staged_anew(lake, None)
    branch.pointers.apply(Changes({}, {"a": Change(None, None)}))
    rest_proxy.fault = lambda method, path: 500 if method == "DELETE" and path.endswith("/a") else None
    with pytest.raises(UnknownOutcomeError, match="is unfinished"):
        publish(lake, branch)
    rest_proxy.fault = lambda *_: None
    shop.wap("publish")
    assert shop.schemas() == set()
