import importlib.util

from tests.support.tutorial import ROOT, copy_sample


def test_the_demo_s_claims_hold(shop, monkeypatch):
    """On the shared JVM. `make release-test` runs it as users do, in processes of its own."""
    spec = importlib.util.spec_from_file_location("demo", ROOT / "scripts" / "demo.py")
    spec.loader.exec_module(demo := importlib.util.module_from_spec(spec))

    def run(_, program, *arguments):
        if program == "dbt":
            return int(not shop.dbt(*arguments, ok=None).success)
        shop.wap(*arguments)
        return 0

    copy_sample(shop)
    shop.profile(schema="analytics")
    monkeypatch.setattr(demo, "run", run)
    monkeypatch.chdir(shop.root)
    demo.days(shop.root)
    assert len(shop.rows("analytics.sales")) == 946
