"""Tells a live command from a dead one. The system frees a file lock when its process ends, however it ends."""

from pathlib import Path

from filelock import FileLock, Timeout


class Leases:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, FileLock] = {}

    def _lock(self, key: str) -> FileLock:
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / f"{key}.lock", timeout=0, thread_local=False)

    def take(self, key: str) -> None:
        self._held[key] = self._lock(key)
        self._held[key].acquire()

    def is_held(self, key: str) -> bool:
        try:
            with self._lock(key) as lock:
                Path(lock.lock_file).unlink(missing_ok=True)
        except Timeout:
            return True
        return False

    def release_all(self) -> None:
        while self._held:
            _, lock = self._held.popitem()
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)
