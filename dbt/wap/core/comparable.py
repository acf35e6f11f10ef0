"""SQL for values that Spark cannot compare, or would compare wrongly: maps, and times held as text."""

from dbt.wap.core.sql import quote_name
from dbt.wap.core.types import Array, Map, Struct, Type


def comparable(value: str, kind: Type, depth: int = 0) -> str:
    """Equal where the values are, and fit for `<=>` and `group by`. The order of a map's entries does not count."""
    item = f"wap_each_{depth}"
    if isinstance(kind, Map):
        key, held = comparable(f"{item}.key", kind.key, depth + 1), comparable(f"{item}.value", kind.value, depth + 1)
        return f"array_sort(transform(map_entries({value}), {item} -> struct({key} as key, {held} as value)))"
    if isinstance(kind, Array):
        element = comparable(item, kind.element, depth + 1)
        return value if element == item else f"transform({value}, {item} -> {element})"
    if isinstance(kind, Struct):
        plain = [f"{value}.{quote_name(field.name)}" for field in kind.fields]
        members = [comparable(each, field.type, depth) for each, field in zip(plain, kind.fields, strict=True)]
        return value if members == plain else f"if({value} is null, null, struct({', '.join(members)}))"
    return f"to_json({value})" if kind == "variant" else value


def instant_in(text: str) -> str:
    """The instant that ISO 8601 text names, or null. Without an offset it is in UTC, whatever the session's zone."""
    timed = f"regexp_replace({text}, '([T ][0-9]+:[0-9]+) *([Z+-])', '$1:00$2')"  # Spark wants seconds before a zone.
    in_utc = f"cast(try_cast({text} as timestamp_ntz) as string) || 'Z'"
    with_zone = f"if({text} rlike ':[0-9.]+ *[A-Za-z+-]', {timed}, {in_utc})"
    # Spark would take 202403 for a year, and 10:30 for today.
    return f"try_cast(if({text} rlike '^ *[0-9]{{4}}(-|$)', {with_zone}, null) as timestamp_ltz)"
