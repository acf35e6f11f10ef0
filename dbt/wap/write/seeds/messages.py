"""What is said about a seed: errors, and notes for the log. Each names the line, the cause and the way out."""

from dataclasses import dataclass, field

from dbt.wap.core.errors import WapError

_LONGEST_EXCERPT = 60


@dataclass(frozen=True)
class Messages:
    shown_as: str
    notes: list[str] = field(default_factory=list)

    def error(self, line: int, cause: str, way_out: str) -> WapError:
        return WapError(f"{self.shown_as}, line {line}: {cause}.\n{way_out}.")

    def note(self, line: int, cause: str, way_out: str) -> None:
        self.notes.append(str(self.error(line, cause, way_out)))


def excerpt(text: str) -> str:
    """The text in backticks, on one line and cut short."""
    if len(text) > _LONGEST_EXCERPT:
        text = f"{text[:_LONGEST_EXCERPT]}..."
    return "`" + "".join(char if char.isprintable() else repr(char)[1:-1] for char in text) + "`"
