"""Flags that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from oddwire.errors import InputError

if TYPE_CHECKING:
    from oddwire.features.schema import Roles
    from oddwire.frames import ReadOptions


@Parameter(name="*", group="Columns (guessed from their names unless given)")
@dataclass(frozen=True, kw_only=True)
class Columns:
    id: str | None = None
    """Names the transaction."""
    time: list[str] = field(default_factory=list)
    """When it happened. Repeat it for date and clock, or for year, month, day and clock."""
    label: str | None = None
    """Says whether it was fraud."""
    amount: str | None = None
    """The money."""
    card: str | None = None
    """The card or customer, for card history."""
    merchant: str | None = None
    """The merchant or terminal, for merchant risk."""
    category: str | None = None
    """The kind of merchant."""
    ignore: list[str] = field(default_factory=list)
    """A column to leave out. May be repeated."""

    @property
    def roles(self) -> "Roles":
        from oddwire.features.schema import Roles

        named = {role: name for role, name in vars(self).items() if role not in ("time", "ignore")}
        return Roles(time=tuple(self.time), **named)


@Parameter(name="*", group="Reading (needed only where a file is ambiguous)")
@dataclass(frozen=True, kw_only=True)
class Reading:
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 03/04/2026."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark."""
    encoding: str | None = None
    """Such as cp1252, if not UTF-8."""

    @property
    def options(self) -> "ReadOptions":
        from oddwire.frames import ReadOptions

        return ReadOptions(**vars(self))


GUESSED, PLAIN = Columns(), Reading()

Config = Annotated[
    Path | None, Parameter(help="A TOML file of these settings. ODDWIRE_* variables work too.")
]


def require_apart(*paths: Path | None) -> None:
    """So that no output replaces an input or another output."""
    given = [path.resolve() for path in paths if path]
    for path in given:
        if given.count(path) > 1:
            raise InputError(f"{path} would be overwritten. Give each file its own name.")
