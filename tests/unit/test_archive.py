"""When the class-data archive is made, and of what."""

import subprocess

from dbt.wap.spark.runtime.archive import Archive


def test_it_is_made_again_only_for_many_new_classes_and_keeps_the_old(tmp_path, monkeypatch):
    monkeypatch.setenv("DBT_WAP_CACHE", str(tmp_path))
    monkeypatch.setenv("DBT_WAP_ARCHIVE", "true")
    archive, dumps = Archive([], tmp_path), []
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: dumps.append(command))

    def after_loading(numbers):
        lines = "".join(f"c{each} id: {place}\n" for place, each in enumerate(numbers))
        (tmp_path / "classes.list").write_text(f"# A note\n{lines}own id: 9 super: 0 source: a.jar\nhalf a li")
        archive.make_later("a.jar")
        return len(dumps)

    runs = range(100), range(15_000), range(1_000, 16_000), range(10_000, 18_000)
    assert list(map(after_loading, runs)) == [0, 1, 1, 2]
    (listed,) = tmp_path.glob("*.jsa.list")
    assert listed.read_text().splitlines() == [f"c{each}" for each in range(18_000)]
