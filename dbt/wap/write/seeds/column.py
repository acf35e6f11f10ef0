"""One column of a seed as the file spells it, before it has a type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.messages import Messages, excerpt

_NULLS = frozenset({"", "null", "NULL"})


@dataclass
class RawColumn:
    messages: Messages
    name: str
    cells: Sequence[str]
    lines: Sequence[int]
    is_noted: bool = False

    @cached_property
    def texts(self) -> list[str]:
        """The distinct values in file order, trimmed. `Null` is left out: it is a word only among words."""
        return [text for text in dict.fromkeys(map(str.strip, self.cells)) if text and text.lower() != "null"]

    def as_text(self) -> list[str | None]:
        return [None if cell.strip() in _NULLS else cell for cell in self.cells]

    def rewritten(self, canonical: Mapping[str, str]) -> list[str | None]:
        """The cells, given what each of `texts` becomes."""
        return [canonical.get(cell.strip()) for cell in self.cells]

    def error(self, text: str, cause: str, way_out: str) -> WapError:
        line = next(line for line, cell in zip(self.lines, self.cells, strict=True) if cell.strip() == text)
        keep = f"or keep the text with `column_types: {{{self.name}: string}}`"
        return self.messages.error(line, f"{excerpt(text)} in column `{self.name}` {cause}", f"{way_out}, {keep}")

    def note(self, text: str, cause: str, way_out: str) -> None:
        self.messages.notes.append(str(self.error(text, cause, way_out)))
        self.is_noted = True
