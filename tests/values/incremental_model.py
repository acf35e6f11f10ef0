"""What an incremental model's table has to hold after each batch, by docs/models.md, in plain Python."""

from dataclasses import dataclass

from tests.values.typed import BITS, DECIMALS, RefusedError, comparable, fit

DUPLICATE = "Duplicate unique_key"
OTHER_COLUMNS = {"ignore": "no longer has", "sync_all_columns": "cannot change a column's type", "fail": "out of sync"}
DIGITS = {"smallint": (5, 0), "int": (10, 0), "bigint": (19, 0)}
DIGITS |= {name: (precision - scale, scale) for name, (precision, scale) in DECIMALS.items()}


@dataclass(frozen=True)
class Rows:
    """The key is `k`, the partition is `part`, and the event time is `at`."""

    type: tuple  # A struct.
    rows: list


def created(batch):
    kind = _as_stored(batch.type)
    return Rows(kind, [fit(row, batch.type, kind, None) for row in batch.rows])


def written(table, batch, strategy, mode, day):
    kind = _evolved(table.type, batch.type, mode)
    old = [fit(row, table.type, kind, day.zone) for row in table.rows]
    new = [fit(row, batch.type, kind, day.zone) for row in batch.rows]

    def of(row, column):
        return next(value for name, value in row.items() if name.lower() == column)

    def same_key(one, other):
        can_match = day.null_keys_match or of(one, "k") is not None
        return can_match and comparable(of(one, "k")) == comparable(of(other, "k"))

    if strategy == "merge":
        if any(same_key(one, other) for index, one in enumerate(new) for other in new[:index]):
            raise RefusedError(DUPLICATE)
        given = {name.lower() for name in batch.type[1]}
        updates = [next((each for each in new if same_key(row, each)), row) for row in old]
        updated = [
            {name: (update if name.lower() in given else row)[name] for name in row}
            for row, update in zip(old, updates, strict=True)
        ]
        return Rows(kind, updated + [each for each in new if not any(same_key(row, each) for row in old)])
    is_replaced = {
        "append": lambda row: False,
        "delete+insert": lambda row: any(same_key(row, each) for each in new),
        "insert_overwrite": lambda row: any(of(row, "part") == of(each, "part") for each in new),
        "microbatch": lambda row: of(row, "at").date() == day.date,
    }[strategy]
    return Rows(kind, [row for row in old if not is_replaced(row)] + new)


def _as_stored(kind):
    if isinstance(kind, str):
        return "int" if kind == "smallint" else kind
    if kind[0] == "struct":
        return ("struct", {name: _as_stored(each) for name, each in kind[1].items()})
    return (kind[0], *map(_as_stored, kind[1:]))


def _evolved(old, new, mode, can_widen=True):
    if isinstance(old, str) or isinstance(new, str) or old[0] != new[0]:
        if _always_fits(old, new):
            return old
        wider = _wider(old, new) if can_widen else None
        if mode == "fail" or (mode == "sync_all_columns" and not wider):
            raise RefusedError(OTHER_COLUMNS[mode])
        return wider if wider and mode != "ignore" else old
    if old[0] == "array":
        return ("array", _evolved(old[1], new[1], mode))
    if old[0] == "map":
        return ("map", _evolved(old[1], new[1], mode, can_widen=False), _evolved(old[2], new[2], mode))
    given = {name.lower(): kind for name, kind in new[1].items()}
    fresh = {name: kind for name, kind in new[1].items() if name.lower() not in map(str.lower, old[1])}
    gone = [name for name in old[1] if name.lower() not in given]
    if (mode == "fail" and fresh) or (mode in ("fail", "ignore") and gone):
        raise RefusedError(OTHER_COLUMNS[mode])
    kept = {
        name: kind if name in gone else _evolved(kind, given[name.lower()], mode)
        for name, kind in old[1].items()
        if not (name in gone and mode == "sync_all_columns")
    }
    return ("struct", kept if mode == "ignore" else kept | _as_stored(("struct", fresh))[1])


def _always_fits(old, new):
    if not (isinstance(old, str) and isinstance(new, str)):
        return False
    if old in BITS and new in BITS:
        return BITS[new] <= BITS[old]
    if old in DECIMALS and new in DIGITS:
        return all(need <= room for need, room in zip(DIGITS[new], DIGITS[old], strict=True))
    return old == new or (old, new) == ("double", "float")


def _wider(old, new):
    if (old, new) in (("int", "bigint"), ("float", "double")):
        return new
    if isinstance(old, str) and isinstance(new, str) and old in DECIMALS and new in DIGITS:
        wider = f"decimal({DIGITS[new][0] + DIGITS[old][1]},{DIGITS[old][1]})"
        return wider if wider in DECIMALS and _always_fits(wider, new) else None
    return None
