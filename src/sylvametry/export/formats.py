"""The formats that `export` writes."""

from collections.abc import Callable
from pathlib import Path

from . import code, equation
from .graph import write_onnx
from .program import Program
from .workbook import write_workbook


def _text(spell: Callable[[Program], str]) -> Callable[[Program, Path], object]:
    return lambda program, path: path.write_text(spell(program), encoding="utf-8")


WRITERS: dict[str, Callable[[Program, Path], object]] = {
    "equation": _text(equation.equation),
    "latex": _text(equation.latex),
    "xlsx": write_workbook,
    "python": _text(code.python),
    "r": _text(code.r),
    "onnx": write_onnx,
}
