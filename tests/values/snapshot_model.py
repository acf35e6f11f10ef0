"""What a snapshot has to hold, by the rules of docs/snapshots.md, in plain Python."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tests.values.typed import RefusedError

_FIRST_RUN = datetime(3000, 1, 1)


def clock(run):
    """The time of a run, which is after all times in the data."""
    return _FIRST_RUN + timedelta(run)


@dataclass(frozen=True)
class Version:
    key: tuple
    values: dict  # Without those that are null.
    updated: datetime
    start: datetime
    end: datetime | None = None
    is_deletion: bool = False


@dataclass(frozen=True)
class Rules:
    checked: tuple | None  # None for the timestamp strategy.
    hard_deletes: str
    null_keys_match: bool

    def identity(self, version):
        is_known = self.null_keys_match or None not in version.key
        return version.key, None if is_known else version.updated


def snapshot(versions, rows, rules, now, has_new_column):
    """`rows` are the source's, as versions that start at their own time."""

    def is_current(version):
        """No row can come back to the deletion of a key that matches nothing."""
        return version.end is None and not (version.is_deletion and rules.identity(version)[1])

    current = {rules.identity(each): each for each in versions if is_current(each)}

    def is_new(row):
        old = current.get(rules.identity(row))
        if old is None or old.is_deletion:
            return True
        if rules.identity(row)[1]:
            return False
        if rules.checked is None:
            return row.updated > old.updated
        return has_new_column or any(row.values.get(name) != old.values.get(name) for name in rules.checked)

    new = [row for row in rows if is_new(row)]
    rivals = Counter(map(rules.identity, new if rules.checked is None else rows))
    if any(rivals[rules.identity(row)] > 1 and not rules.identity(row)[1] for row in new):
        raise RefusedError("Duplicate unique_key")

    added, ends = [], {}
    for row in new:
        starts = [old.start for old in versions if rules.identity(old) == rules.identity(row) and not old.is_deletion]
        start = row.updated if all(each < row.updated for each in starts) else now
        added.append(replace(row, start=start))
        ends[rules.identity(row)] = start
    for identity in current.keys() - set(map(rules.identity, rows)):
        if rules.hard_deletes != "ignore" and not current[identity].is_deletion:
            ends[identity] = now
            if rules.hard_deletes == "new_record":
                added.append(replace(current[identity], updated=now, start=now, is_deletion=True))
    return [replace(old, end=ends.get(rules.identity(old))) if is_current(old) else old for old in versions] + added
