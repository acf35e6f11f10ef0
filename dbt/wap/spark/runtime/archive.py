"""A class-data archive, from which the JVM maps Spark's classes in place of reading and checking each.

Each run lists the classes that it loads. If the archive lacks many of them, as after the first run or the first MERGE,
a process in the background makes it anew, of all that have been listed.
"""

import contextlib
import os
import subprocess
from pathlib import Path

from dbt.wap.core.digest import sha256
from dbt.wap.spark.runtime.installation import find_java, spark_home
from dbt.wap.spark.runtime.jars import cache_folder

# A run that loaded fewer did no real work, and would make a poor archive.
_FEWEST_CLASSES = 14_000
_FEWEST_NEW = 2_000  # About a second's worth.
_KEPT_ARCHIVES = 4
_DUMP = (
    'nice "$0" -Xshare:dump "-XX:SharedClassListFile=$1.list" "-XX:SharedArchiveFile=$1.$$" -cp "$2" '
    '&& mv -f "$1.$$" "$1"'
)


class Archive:
    def __init__(self, class_path: list[Path], scratch: Path) -> None:
        self._java = Path(find_java()).resolve()
        # The JVM ignores an archive once one of its jars has another time.
        files = [self._java, *class_path, next((spark_home() / "jars").glob("spark-core_*.jar"))]
        stamp = str([(str(each), each.stat().st_mtime_ns) for each in files])
        self._file = cache_folder() / f"classes-{sha256(stamp)[:16]}.jsa"
        self._list = scratch / "classes.list"
        self._is_wanted = os.environ.get("DBT_WAP_ARCHIVE", "true").lower() != "false"

    @property
    def options(self) -> str:
        if not self._is_wanted:
            return ""
        return (
            f'"-XX:DumpLoadedClassList={self._list}"' + f' "-XX:SharedArchiveFile={self._file}"' * self._file.exists()
        )

    def make_later(self, class_path: str) -> None:
        """It is tried once for each list, which stays behind as the sign of that."""
        with contextlib.suppress(OSError):
            listed = Path(f"{self._file}.list")
            known = _entries(listed) if listed.exists() else {}
            wanted = known | _entries(self._list)
            if len(wanted) < max(_FEWEST_CLASSES, len(known) + _FEWEST_NEW):
                return
            draft = Path(f"{listed}.{os.getpid()}")
            draft.write_text("\n".join([*wanted, ""]))
            draft.replace(listed)
            older = sorted(self._file.parent.glob("classes-*.jsa"), key=lambda each: each.stat().st_atime, reverse=True)
            for each in older[_KEPT_ARCHIVES:]:
                each.unlink()
                Path(f"{each}.list").unlink(missing_ok=True)
            silent = subprocess.DEVNULL
            command = ["sh", "-c", _DUMP, str(self._java), str(self._file), class_path]
            subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, cwd="/", start_new_session=True)


def _entries(listed: Path) -> dict[str, None]:
    """The whole lines, in order, without what Java 21 and later add that holds for one run alone."""
    lines = (each.partition(" id: ")[0] for each in listed.read_text().split("\n")[:-1] if " source: " not in each)
    return dict.fromkeys(each for each in lines if not each.startswith(("#", "@cp")))
