"""Column types in Spark's terms, read from Iceberg's or Spark's JSON."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dbt.wap.core.sql import quote_name


@dataclass(frozen=True)
class Field:
    name: str
    type: "Type"
    required: bool = False
    comment: str | None = None


@dataclass(frozen=True)
class Struct:
    fields: tuple[Field, ...]

    def __str__(self) -> str:
        return f"struct<{','.join(f'{_member(field.name)}:{field.type}' for field in self.fields)}>"


@dataclass(frozen=True)
class Array:
    element: "Type"

    def __str__(self) -> str:
        return f"array<{self.element}>"


@dataclass(frozen=True)
class Map:
    key: "Type"
    value: "Type"

    def __str__(self) -> str:
        return f"map<{self.key},{self.value}>"


Type = str | Struct | Array | Map

_FROM_ICEBERG = {
    "long": "bigint",
    "timestamp": "timestamp_ntz",
    "timestamptz": "timestamp",
    "uuid": "string",
    "unknown": "void",
}
_FROM_SPARK = {"long": "bigint", "integer": "int", "short": "smallint", "byte": "tinyint"}
_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}


def is_integer(kind: Type) -> bool:
    return kind in _INTEGER_DIGITS


def is_decimal(kind: Type) -> bool:
    return str(kind).startswith("decimal(")


def exact_digits(kind: Type) -> tuple[int, int] | None:
    """An integer's or a decimal's digits before the point, and after it."""
    if found := re.fullmatch(r"decimal\((\d+),(\d+)\)", str(kind)):
        return int(found[1]) - int(found[2]), int(found[2])
    return (_INTEGER_DIGITS[str(kind)], 0) if is_integer(kind) else None


def holds(column: Type, value: Type) -> bool:
    """Whether the column takes every value of that type as it is."""
    if str(column) == str(value) or value == "void" or (column, value) == ("double", "float"):
        return True
    if column == "string":
        return str(value).startswith(("varchar", "char"))
    room, need = exact_digits(column), exact_digits(value)
    if room is None or need is None or (is_integer(column) and not is_integer(value)):
        return False
    return need[0] <= room[0] and need[1] <= room[1]


def _member(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else quote_name(name)


def fields_from_iceberg(struct: Mapping[str, Any]) -> tuple[Field, ...]:
    return tuple(
        Field(field["name"], _from_iceberg(field["type"]), field["required"], field.get("doc") or None)
        for field in struct["fields"]
    )


def _from_iceberg(json: Any) -> Type:
    if isinstance(json, str):
        return "binary" if json.startswith("fixed") else _FROM_ICEBERG.get(json, json.replace(" ", ""))
    if json["type"] == "struct":
        return Struct(fields_from_iceberg(json))
    if json["type"] == "list":
        return Array(_from_iceberg(json["element"]))
    return Map(_from_iceberg(json["key"]), _from_iceberg(json["value"]))


def fields_from_spark(struct: Mapping[str, Any]) -> tuple[Field, ...]:
    return tuple(
        Field(field["name"], _from_spark(field["type"]), not field["nullable"], field["metadata"].get("comment"))
        for field in struct["fields"]
    )


def _from_spark(json: Any) -> Type:
    if isinstance(json, str):
        return _FROM_SPARK.get(json, json)
    if json["type"] == "struct":
        return Struct(fields_from_spark(json))
    if json["type"] == "array":
        return Array(_from_spark(json["elementType"]))
    if json["type"] == "map":
        return Map(_from_spark(json["keyType"]), _from_spark(json["valueType"]))
    return _from_spark(json["sqlType"])


def parse_type(text: str) -> Type:
    """From Spark's text, in which a struct's members are not quoted."""
    outer, _, inner = text.strip().partition("<")
    if not inner:
        return outer
    parts, depth = [""], 0
    for char in inner[:-1]:
        depth += (char in "<(") - (char in ">)")
        if char == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += char
    if outer == "struct":
        members = (part.partition(":") for part in parts if part)
        return Struct(tuple(Field(name.strip("`"), parse_type(kind)) for name, _, kind in members))
    return Array(parse_type(parts[0])) if outer == "array" else Map(*map(parse_type, parts))
