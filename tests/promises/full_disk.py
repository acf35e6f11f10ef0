"""Run with a small file system of its own mounted on the given folder. Publishes, undoes and collects as it fills."""

import shutil
import sys
from pathlib import Path

from dbt.wap.core.errors import WapError
from tests.support.crashes import Sweep, collect, publish, undo_unless_done
from tests.support.project import Project

ROOMS = (0, 4_096, 16_384, 32_768, 36_864, 49_152, 65_536, 98_304, 131_072, 1_000_000)


def with_room(sweep, room, work):
    """Whether it got through. Anything but a clear error that names the cause ends the test."""
    ballast = sweep.root / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(sweep.root).free - room))
    try:
        sweep.do(work)
    except WapError as error:
        assert "space" in str(error).lower(), error
        return False
    finally:
        ballast.unlink()
    return True


def main(root):
    sweep, endings = Sweep(root, {}, Project(root).ids, is_atomic=True), set()
    for room in ROOMS:
        value = sweep.do(sweep.stage)
        endings.add(with_room(sweep, room, publish))
        sweep.assert_publish_can_be_finished(value)
    for room in ROOMS:
        sweep.do(sweep.stage_and_publish)
        with_room(sweep, room, undo_unless_done)
        sweep.assert_between(sweep.rows, sweep.rows[:-1])
        sweep.do(undo_unless_done)
        sweep.rows.pop()
        sweep.do(sweep.stage)
        with_room(sweep, room, collect)
        sweep.do(collect)
        assert sweep.main() == [sweep.rows] * 2
    assert endings == {False, True}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
