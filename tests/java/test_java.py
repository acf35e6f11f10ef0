"""Runs the JUnit tests in this folder on the adapter's jar, with in-memory catalogs and no Spark session."""

import os
import subprocess
from pathlib import Path

from dbt.wap.spark.runtime import jars
from dbt.wap.spark.runtime.extension import compile_jar, extension_jar, find_compiler
from dbt.wap.spark.runtime.installation import find_java, spark_home
from tests.servers.support.obtain import from_maven


def test_the_java_classes(tmp_path):
    java, tests = find_java(), tmp_path / "tests.jar"
    iceberg = jars.obtain(jars.ICEBERG, java, print)
    (junit,) = from_maven("junit", "org.junit.platform:junit-platform-console-standalone:1.14.5").glob("*.jar")
    libraries = [junit, iceberg, extension_jar(java, iceberg, print)]
    compile_jar(find_compiler(java, print), sorted(Path(__file__).parent.glob("*.java")), libraries, tests)

    class_path = os.pathsep.join(map(str, [tests, *libraries, spark_home() / "jars" / "*"]))
    launcher = [java, "-XX:TieredStopAtLevel=1", "-cp", class_path, "org.junit.platform.console.ConsoleLauncher"]
    options = ["--scan-class-path", tests, "--fail-if-no-tests", "--disable-ansi-colors", "--details=summary"]
    done = subprocess.run([*launcher, "execute", *options], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
