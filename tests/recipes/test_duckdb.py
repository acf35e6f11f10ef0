import pytest

from tests.recipes.tools import Tools, recipe
from tests.support.models import APPENDED

pytestmark = pytest.mark.slow

# In place of `INSTALL iceberg`, which needs DuckDB's own server. DuckDB checks that its makers signed the files.
INSTALL = """
import duckdb, duckdb_extension_avro, duckdb_extension_iceberg, pathlib
duckdb.execute("set autoinstall_known_extensions = false; set enable_progress_bar = false")
for each in (duckdb_extension_avro, duckdb_extension_iceberg):
    duckdb.install_extension(str(next(pathlib.Path(each.__file__).parent.rglob("*.duckdb_extension"))))
"""


def test_duckdb_reads_main_and_a_branch(shop, tmp_path_factory):
    home = tmp_path_factory.mktemp("duckdb")
    packages = (f"duckdb{name}==1.5.5" for name in ("", "-extension-avro", "-extension-iceberg"))
    tools = Tools.install(home, *packages, HOME=str(home))
    shop.write({"models/sales.sql": APPENDED})
    shop.profile(schema="analytics")
    shop.dbt("build", ids=[1, 2])
    shop.dbt("build", ids=[3], branch="pr-42")

    def counts():
        return tools.run("python", "-c", INSTALL + recipe("DuckDB", shop), cwd=shop.root).split()

    assert counts() == ["[(2,)]", "[(3,)]"]
    shop.wap("publish", "pr-42")
    assert counts() == ["[(3,)]", "[(3,)]"]
