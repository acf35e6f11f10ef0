"""One column of a seed as the file spells it, before it has a type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import excerpt, seed_error

_NULLS = frozenset({"", "null", "NULL"})


@dataclass(frozen=True)
class RawColumn:
    shown_as: str
    name: str
    cells: Sequence[str]
    lines: Sequence[int]

    @cached_property
    def texts(self) -> list[str]:
        """The distinct values in file order, trimmed. `Null` is left out: it is a word only among words."""
        distinct = dict.fromkeys(map(str.strip, self.cells))
        return [text for text in distinct if text and text.lower() != "null"]

    def as_text(self) -> list[str | None]:
        return [None if cell.strip() in _NULLS else cell for cell in self.cells]

    def rewritten(self, canonical: Mapping[str, str]) -> list[str | None]:
        """The cells, given what each of `texts` becomes."""
        return [canonical.get(cell.strip()) for cell in self.cells]

    def line_of(self, text: str) -> int:
        return next(line for line, cell in zip(self.lines, self.cells, strict=True) if cell.strip() == text)

    def cite(self, text: str) -> str:
        return f"{excerpt(text)} on line {self.line_of(text)}"

    def error(self, text: str, cause: str, way_out: str) -> WapError:
        return seed_error(
            self.shown_as,
            self.line_of(text),
            f"{excerpt(text)} in column `{self.name}` {cause}.",
            f"{way_out}, or keep the text with `column_types: {{{self.name}: string}}`.",
        )
