from concurrent.futures import ThreadPoolExecutor

from tests.support.models import TABLE, checks


def finish(process):
    output, _ = process.communicate(timeout=300)
    assert "Traceback" not in output and "\tat " not in output, output
    return process.returncode, output


def run_and_test_in_parallel(shop):
    """Two jobs share the staging branch, and both end published."""
    models = ("one", "two")
    shop.write({**{f"models/{name}.sql": TABLE for name in models}, "models/pairs.yml": checks(*models)})

    def pair(name):
        return [finish(shop.start(verb, "--select", name, "--target-path", name)) for verb in ("run", "test")]

    with ThreadPoolExecutor() as pool:
        endings = [ending for each in pool.map(pair, models) for ending in each]

    assert [status for status, _ in endings] == [0] * 4, endings
    assert [shop.ids(f"a.{name}") for name in models] == [[1], [1]]
