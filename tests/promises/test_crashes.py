import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers.support.obtain import unavailable
from tests.support.crashes import Sweep
from tests.support.overlap import publish_from_eight_processes

ON_A_SMALL_DISK = 'mount -t tmpfs -o size=32m disk "$1" && echo mounted && exec "$0" -m tests.promises.full_disk "$1"'


@pytest.mark.parametrize("work", ["publishes", "undoes", "collects"])
def test_a_death_at_any_step_leaves_main_whole_and_needs_no_clean_up(shop, work):
    sweep = Sweep(shop.root, {}, shop.ids, is_atomic=True)
    getattr(sweep, work)()
    if work == "publishes":  # Time travel finds each publication once, and nothing of the tries that died.
        assert len(shop.table("a.one").history()) == len(sweep.rows)


@pytest.mark.skipif(sys.platform != "linux", reason="It mounts a file system in a namespace of its own.")
def test_a_full_disk_is_a_clear_error_and_leaves_main_whole(tmp_path):
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK, sys.executable, str(tmp_path)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300)
    if "mounted" not in done.stdout:
        unavailable(f"Could not mount a small disk: {done.stderr}")
    assert done.returncode == 0, done.stderr[-3000:]


def test_eight_processes_lose_no_update_and_meet_no_lock_error(shop):
    publish_from_eight_processes(shop.root)
