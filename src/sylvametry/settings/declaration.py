"""How a setting is declared: its type, its label on the page, its help, and the values that it may have."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, ForwardRef, Literal, Protocol, Union, get_args, get_origin

from ..text import DataError, Setting, Text, one_of, say

if TYPE_CHECKING:
    from pandas import DataFrame


class Kind(Enum):
    """How a value is entered on the page and on the command line."""

    TEXT = auto()
    WORDS = auto()  # text whose flag may be repeated
    NUMBER = auto()
    WHOLE = auto()
    FLAG = auto()
    CHOICE = auto()
    COLUMN = auto()
    COLUMNS = auto()
    FILE = auto()
    FILES = auto()
    SOURCES = auto()  # files or names, of which one flag may have several
    OBJECT = auto()  # It can be given only in Python.


class FittedModel(Protocol):
    job: str
    method: str


# The types that Python takes. Wherever one allows a list or a mapping, it also allows the command line's text.
AnyPath = str | PathLike[str]
Column = Annotated[str | None, Kind.COLUMN]
Columns = Annotated[str | Sequence[str] | None, Kind.COLUMNS]
Names = str | Sequence[str] | None
Codes = str | int | Sequence[str | int] | None
Words = Annotated[Codes, Kind.WORDS]
Pairs = str | Sequence[str] | Mapping[str, Any] | None
ColumnOrAmount = str | float | None
File = Annotated[AnyPath | None, Kind.FILE]
Files = Annotated[AnyPath | Sequence[AnyPath] | None, Kind.FILES]
SideTable = Annotated[Union[AnyPath, "DataFrame", None], Kind.FILE]
Sources = Annotated[Union[AnyPath, "DataFrame", FittedModel, Sequence[Any], None], Kind.SOURCES]


@dataclass(frozen=True, kw_only=True)
class Description:
    label: Text | None  # None keeps it off the page
    help: str
    hint: str
    least: float | None
    choices: Mapping[str, str]
    words: Mapping[str, Text]
    of: str | None


@dataclass(frozen=True, kw_only=True)
class Declared(Description):
    name: str
    default: Any
    kind: Kind
    annotation: Any

    def takes(self, container: type) -> bool:
        """Whether its type allows a `Sequence`, a `Mapping`, or the DataFrame that a `ForwardRef` names."""
        union = get_args(self.annotation)[0] if get_origin(self.annotation) is Annotated else self.annotation
        return any(container in (get_origin(part), type(part)) for part in get_args(union))


def setting(
    label: Text | None,
    help: str,
    *,
    default: Any = None,
    hint: str = "",
    least: float | None = None,
    choices: Mapping[str, str] | None = None,
    words: Mapping[str, Text] | None = None,
    of: str | None = "table",
) -> Any:
    """Declare a field of `Settings`.

    `hint` is the page's example. `choices` gives values their labels there. `words` may stand in for a
    file, each with the label of its tick box. `of` names the file that it describes, with which the page forgets it.
    """
    described = Description(
        label=label, help=help, hint=hint, least=least, choices=choices or {}, words=words or {}, of=of
    )
    return field(default=default, metadata={Description: described})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of every set of settings. Making one checks each value against its declaration."""

    main: ClassVar[tuple[str, ...]] = ()  # the few that most runs need, which are shown first

    def __post_init__(self) -> None:
        for each in declared(type(self)):
            object.__setattr__(self, each.name, _checked(each, getattr(self, each.name)))


def declared(kind: type[Settings]) -> list[Declared]:
    """A class's settings: the main ones, then its own, then those that it inherits."""
    own = {each.name: each for each in fields(kind)}
    by_class = [name for base in kind.__mro__ for name in vars(base).get("__annotations__", ()) if name in own]
    return [_declared(own[name]) for name in dict.fromkeys([*kind.main, *by_class])]


def _declared(own: Any) -> Declared:
    described = vars(own.metadata[Description])
    literals = [part for part in (own.type, *get_args(own.type)) if get_origin(part) is Literal]
    choices = {value: value for part in literals for value in get_args(part)} | described["choices"]
    kind = Kind.CHOICE if choices else _kind(own.type)
    return Declared(
        **described | {"choices": choices}, name=own.name, default=own.default, kind=kind, annotation=own.type
    )


def _kind(annotation: Any) -> Kind:
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    plain = {bool: Kind.FLAG, int: Kind.WHOLE, int | None: Kind.WHOLE, float: Kind.NUMBER, float | None: Kind.NUMBER}
    return plain.get(annotation, Kind.TEXT)


def _checked(each: Declared, value: Any) -> Any:
    if value is None:
        return each.default
    if each.kind is Kind.OBJECT and each.takes(Mapping) and not isinstance(value, Mapping):
        message = "{setting} takes a mapping from names, not {kind}."
        raise DataError(say(message, setting=Setting(each.name), kind=type(value).__name__))
    if isinstance(value, Collection) and not isinstance(value, str):
        value = _checked_collection(each, value)
    if each.kind is Kind.CHOICE:
        one_of(value, each.choices, each.name)
    if each.kind in (Kind.NUMBER, Kind.WHOLE):
        _check_number(each, value)
    return value


def _checked_collection(each: Declared, value: Collection[Any]) -> Any:
    """A range, a set or a DataFrame's columns serves as a list."""
    if hasattr(value, "columns"):
        if not each.takes(ForwardRef):
            raise DataError(say("{setting} takes no DataFrame.", setting=Setting(each.name)))
        return value
    if isinstance(value, Mapping):
        if not each.takes(Mapping):
            if each.takes(ForwardRef):
                raise DataError(
                    say("{setting} takes a DataFrame or a file, not a mapping.", setting=Setting(each.name))
                )
            raise DataError(say("{setting} takes no mapping.", setting=Setting(each.name)))
        return value
    items = list(value)
    if each.takes(Sequence):
        return items
    if len(items) != 1:
        raise DataError(say("{setting} takes one value, not {count}.", setting=Setting(each.name), count=len(items)))
    return items[0]


def _check_number(each: Declared, value: Any) -> None:
    if not isinstance(value, Real):
        raise DataError(say("{setting} must be a number, not {value!r}.", setting=Setting(each.name), value=value))
    if each.kind is Kind.WHOLE and not isinstance(value, Integral):
        message = "{setting} must be a whole number, not {value!r}."
        raise DataError(say(message, setting=Setting(each.name), value=value))
    if each.least is not None and not each.least <= float(value) < math.inf:
        message = "{setting} must be at least {least}, not {value}."
        raise DataError(say(message, setting=Setting(each.name), least=each.least, value=value))


def changed(settings: Settings) -> list[str]:
    """The names of the settings that are not at their defaults."""

    def differs(value: Any, default: Any) -> bool:
        return value is not default and (default is None or value != default)

    return [each.name for each in declared(type(settings)) if differs(getattr(settings, each.name), each.default)]


def refuse_unless(applies: object, settings: Settings, names: Iterable[str], needs: Setting | Text) -> None:
    """A setting that cannot apply is refused, not ignored."""
    given = [] if applies else changed(settings)
    for name in names:
        if name in given:
            raise DataError(say("{setting} needs {other}.", setting=Setting(name), other=needs))


def names_of(kind: type[Settings]) -> list[str]:
    return [each.name for each in declared(kind)]
