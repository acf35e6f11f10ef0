"""The value of `target.type` and `adapter.type()`."""

import yaml

OURS, SPARK = "spark_wap", "spark"


class AdapterType(str):
    """Reads as `spark_wap`, by which dbt finds this adapter, and also equals `spark`, for which packages check."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str.__str__(other) in (OURS, SPARK)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __str__(self) -> str:
        """Jinja's `string` filter gives it back as it is, and so do `lower` and `trim`."""
        return self

    def lower(self) -> str:
        return self

    def strip(self, chars: str | None = None, /) -> str:
        return self if chars is None else super().strip(chars)


ADAPTER_TYPE = AdapterType(OURS)

# For Jinja's `toyaml`.
yaml.SafeDumper.add_representer(AdapterType, lambda dumper, _: dumper.represent_str(OURS))
