"""What a user is told when Java or the jars cannot be had."""

import hashlib
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from dbt.wap.core.errors import WapError
from dbt.wap.spark.runtime import extension, jars
from dbt.wap.spark.runtime.installation import find_java

JAR = jars.Jar("org.example", "thing", "1.0", 1, hashlib.sha256(b"jar").hexdigest())


def test_no_java(monkeypatch, tmp_path):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WapError, match=r"no `java` on PATH\. Install Java 17 or 21"):
        find_java()


@pytest.mark.parametrize(("reported", "major"), [("1.8.0_392", 8), ("11.0.2", 11), ("25", 25)])
def test_the_wrong_java(monkeypatch, tmp_path, reported, major):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text(f"#!/bin/sh\necho 'openjdk version \"{reported}\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(WapError, match=f"is Java {major}\\."):
        find_java()


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """A Maven mirror that is a folder."""
    settings = tmp_path / "ivysettings.xml"
    settings.write_text(
        '<ivysettings><settings defaultResolver="own"/><resolvers><filesystem name="own">'
        f'<artifact pattern="{tmp_path}/[artifact]-[revision].[ext]"/></filesystem></resolvers></ivysettings>'
    )
    monkeypatch.delenv("DBT_WAP_JARS", raising=False)
    monkeypatch.setenv("DBT_WAP_IVY_SETTINGS", str(settings))
    monkeypatch.setenv("DBT_WAP_CACHE", str(tmp_path / "cache"))
    return tmp_path


def test_a_jar_is_fetched_once_and_again_if_the_cached_one_is_damaged(mirror):
    (mirror / JAR.file_name).write_bytes(b"jar")
    said = []
    path = jars.obtain(JAR, find_java(), said.append)
    assert "Fetching thing-1.0.jar" in said[0]

    said.clear()
    assert jars.obtain(JAR, find_java(), said.append) == path and said == []

    path.write_bytes(b"ja")
    assert jars.obtain(JAR, find_java(), said.append).read_bytes() == b"jar"


def test_a_jar_that_cannot_be_fetched_names_the_ways_out(mirror):
    with pytest.raises(
        WapError, match=r"(?s)Could not fetch org.example:thing:1.0.*DBT_WAP_IVY_SETTINGS.*DBT_WAP_JARS"
    ):
        jars.obtain(JAR, find_java(), print)


def test_a_download_with_another_digest_is_not_kept(mirror):
    (mirror / JAR.file_name).write_bytes(b"tampered")
    with pytest.raises(WapError, match="SHA-256"):
        jars.obtain(JAR, find_java(), print)
    assert not list((mirror / "cache").rglob("*.jar"))


def test_a_folder_of_jars_is_checked_too(monkeypatch, tmp_path):
    monkeypatch.setenv("DBT_WAP_JARS", str(tmp_path))
    with pytest.raises(WapError, match=r"lacks thing-1\.0\.jar"):
        jars.obtain(JAR, "java", print)
    (tmp_path / JAR.file_name).write_bytes(b"jar")
    assert jars.obtain(JAR, "java", print) == tmp_path / JAR.file_name
    with pytest.raises(WapError, match="SHA-256"):
        jars.obtain(replace(JAR, sha256="0"), "java", print)


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """A folder of jars without the compiler, an empty cache, and a Java that is no JDK. Builds the adapter's jar."""
    iceberg = jars.obtain(jars.ICEBERG, find_java(), print)
    built = extension.extension_jar(find_java(), iceberg, print)
    monkeypatch.setenv("DBT_WAP_JARS", str(tmp_path))
    monkeypatch.setenv("DBT_WAP_CACHE", str(tmp_path / "cache"))
    return lambda java=str(tmp_path / "java"): extension.extension_jar(java, iceberg, print), built


def test_offline_the_jar_of_this_release_needs_no_compiler_and_anothers_is_not_used(offline, tmp_path):
    build, built = offline
    with zipfile.ZipFile(shutil.copy(built, tmp_path / "dbt-spark-wap.jar"), "a") as older:
        older.comment = b""
    with pytest.raises(WapError, match=r"(?s)lacks ecj-.*Put org.eclipse.jdt:ecj.*A JDK in JAVA_HOME"):
        build()
    shutil.copy(built, tmp_path / "dbt-spark-wap.jar")
    assert build().read_bytes() == built.read_bytes()


def classes_in(jar):
    with zipfile.ZipFile(jar) as archive:
        return {name: archive.read(name)[7] for name in archive.namelist()}  # With the version of each one's format.


def test_offline_a_jdk_compiles_the_jar(offline):
    if not Path(find_java()).resolve().with_name("javac").exists():
        pytest.skip("This Java is no JDK.")
    build, built = offline
    assert classes_in(build(find_java())) == classes_in(built)


def test_the_jar_is_compiled_for_java_17_by_a_java_without_a_compiler(monkeypatch, tmp_path):
    iceberg, compiler = (jars.obtain(each, find_java(), print) for each in (jars.ICEBERG, jars.COMPILER))
    shutil.copy(compiler, tmp_path)
    monkeypatch.setenv("DBT_WAP_CACHE", str(tmp_path))
    monkeypatch.setenv("JDK_JAVA_OPTIONS", "--limit-modules java.se")
    classes = classes_in(extension.extension_jar(find_java(), iceberg, print))
    assert classes["dbt/wap/WapCatalog.class"] == classes["dbt/wap/LocalFiles.class"] == 61
