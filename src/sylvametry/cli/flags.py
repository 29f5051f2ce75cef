"""A class of settings as command-line flags."""

from dataclasses import field, make_dataclass
from typing import Annotated, Any, TypeVar

from cyclopts import Group, Parameter

from ..settings.declaration import Declared, Kind, Settings, declared

Chosen = TypeVar("Chosen", bound=Settings)
Flat = Parameter(name="*")  # A dataclass's fields are flags of the command itself.
TYPES: dict[Kind, Any] = {
    Kind.FLAG: bool,
    Kind.WHOLE: int | None,
    Kind.NUMBER: float | None,
    Kind.WORDS: list[str] | None,
    Kind.FILES: list[str] | None,
    Kind.SOURCES: list[str] | None,
}
MAIN = Group("Settings", sort_key=1)
MORE = Group("More settings", sort_key=2)


def flags(kind: type[Settings]) -> Any:
    """The annotation of a command's parameter that takes these settings."""
    own = [each for each in declared(kind) if each.kind is not Kind.OBJECT]
    parts = [(each.name, _annotation(each, each.name in kind.main), field(default=each.default)) for each in own]
    holder = make_dataclass("Flags", parts, kw_only=True)
    holder.__module__ = __name__  # Cyclopts would take a class from the standard library for one value.
    return Annotated[holder | None, Flat]


def _annotation(each: Declared, is_main: bool) -> Any:
    """Choices are checked by the settings themselves, which give the same message to every front end."""
    choices = f" One of: {', '.join(each.choices)}" if each.choices else ""
    repeated = " Repeat the flag for more." if each.kind is Kind.FILES else ""
    group = MAIN if is_main else MORE
    parameter = Parameter(help=each.help + choices + repeated, group=group, consume_multiple=each.kind is Kind.SOURCES)
    return Annotated[TYPES.get(each.kind, str | None), parameter]


def settings_from(given: Any, kind: type[Chosen]) -> Chosen:
    return kind(**vars(given)) if given else kind()
