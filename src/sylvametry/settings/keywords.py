"""Show a class of settings as a function's keywords, to `help()`, to completion and to type checkers."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, get_type_hints, overload

import pandas as pd

from .declaration import Settings, declared, names_of

Keywords = ParamSpec("Keywords")
Chosen = TypeVar("Chosen", bound=Settings)
Answer = TypeVar("Answer", covariant=True)
First = TypeVar("First", contravariant=True)
Second = TypeVar("Second", contravariant=True)
HELP_WIDTH = 100
OF_SAVING = ("out", "language", "xlsx")  # flags of a command that, in Python, belong to the result's `save`


class OfTable(Protocol[First, Keywords, Answer]):
    def __call__(self, table: First, *args: Keywords.args, **settings: Keywords.kwargs) -> Answer: ...


class takes(Generic[Keywords, Chosen]):
    """A decorator. The function's last parameter is a `kind` of settings, which its callers give as keywords."""

    def __init__(self, kind: Callable[Keywords, Chosen]) -> None:
        self.kind: Any = kind

    @overload
    def __call__(self, function: Callable[[First, Chosen], Answer]) -> OfTable[First, Keywords, Answer]: ...

    @overload
    def __call__(self, function: Callable[[First, Second, Chosen], Answer]) -> Callable[..., Answer]: ...

    def __call__(self, function: Any) -> Any:
        own = inspect.signature(function)
        leading = list(own.parameters.values())[:-1]
        known = [*(each.name for each in leading), *names_of(self.kind)]

        @functools.wraps(function)
        def call(*args: Any, **keywords: Any) -> Any:
            _refuse_unknown(function.__name__, keywords, known)
            named = {each.name: keywords.pop(each.name) for each in leading if each.name in keywords}
            return function(*args, **named, settings=self.kind(**keywords))

        signature = own.replace(parameters=[*leading, *self._parameters()])
        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = inspect.cleandoc(function.__doc__) + self._help()
        del call.__wrapped__  # Completion would follow it to the function's own parameters.
        return call

    def _parameters(self) -> list[inspect.Parameter]:
        types = get_type_hints(self.kind, localns={"DataFrame": pd.DataFrame})
        keyword = inspect.Parameter.KEYWORD_ONLY
        return [
            inspect.Parameter(each.name, keyword, default=each.default, annotation=types[each.name])
            for each in declared(self.kind)
        ]

    def _help(self) -> str:
        lines = ["", "", "Parameters", "----------"]
        for each in declared(self.kind):
            choices = " : {" + ", ".join(map(repr, each.choices)) + "}" if each.choices else ""
            lines.append(each.name + choices)
            lines += textwrap.wrap(each.help, HELP_WIDTH, initial_indent="    ", subsequent_indent="    ")
        return "\n".join(lines)


def _refuse_unknown(function: str, keywords: dict[str, Any], known: list[str]) -> None:
    for name in keywords:
        if name in OF_SAVING and name not in known:
            raise TypeError(f"{function}() has no setting {name!r}. Call save(folder, language=, xlsx=) on a result.")
        if name not in known:
            guess = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, known, 1))
            raise TypeError(f"{function}() has no setting {name!r}.{guess}")
