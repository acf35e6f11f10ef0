import os
import subprocess
import sys

import pytest

from tests.support.tutorial import ROOT


@pytest.mark.parametrize(
    "flags", [pytest.param([], id="wheel"), pytest.param(["--all"], id="all", marks=pytest.mark.slow)]
)
def test_an_install_outside_the_checkout_builds_the_sample(flags):
    script, environment = ROOT / "scripts" / "release_test.sh", {**os.environ, "VENV_PYTHON": sys.executable}
    done = subprocess.run(
        [script, *flags], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout[-4000:]
