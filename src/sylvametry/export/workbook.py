"""A program as a workbook with live formulas, and a look-up table to print."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..tables.write import workbook, write_sheet
from ..text import DataError, Text, say, sentences
from .equation import as_typed, description
from .notation import ATOM, Notation
from .program import Argument, Program, Term, hinges

ENTRY_ROWS = 100
LONGEST_FORMULA = 8192 - 500  # Excel's limit, less room for the row's numbers and the guard against blank inputs
MOST_COLUMNS = 16_000  # Excel has 16,384.
ROW = "@"  # stands in a formula for the number of its row
LOOKUP_ROWS = 50
LOOKUP_COLUMNS = 15
LOOKUP_CLASSES = 60
FUNCTIONS = {op: f"{op.upper()}({{}})" for op in ("exp", "sqrt", "tanh", "sin", "sign")} | {
    "log": "LN({})",
    "minimum": "MIN({}, {})",
    "maximum": "MAX({}, {})",
    "logsig": "(0.5 + 0.5 * TANH(0.5 * ({})))",
}


class _Calculator:
    """A program laid out in columns: its inputs, then its outputs, then the working, which is hidden."""

    def __init__(self, program: Program) -> None:
        self.program = program
        inputs = [each.name for each in program.arguments]
        classes = [each for each in program.arguments if each.classes]
        outputs = list(program.outputs.values())
        # A class's own name stands for its place, so it moves to the working.
        working = [each.name for each in classes] + [name for name in program.steps if name not in outputs]
        self.columns = {name: i for i, name in enumerate(inputs + outputs + working)}
        self.titles = [*(each.column for each in program.arguments), *program.outputs, *working]
        self.constants: list[list[Any]] = []  # the columns of a sheet of their own
        self._spell = Notation(
            forms={**FUNCTIONS, "pick": self._pick, "interp": self._interp},
            name=lambda name: _cell(self.columns[name]),
        )
        self.formulas = {name: self._spell(term) for name, term in program.steps.items()}
        self.formulas |= {each.name: self._class_place(each) for each in classes}
        self.class_lists = {each.name: self._constant_range(list(each.classes)) for each in classes}

    @property
    def fits(self) -> bool:
        longest = max(map(len, self.formulas.values()))
        return longest <= LONGEST_FORMULA and len(self.columns) + len(self.constants) <= MOST_COLUMNS

    def guarded(self, name: str) -> str:
        """A step's formula. It is blank until the numbers that it needs are typed, and refuses an unknown class."""
        outputs = list(self.program.outputs.values())
        spare = None if name == outputs[-1] else self.program.for_last_output
        needed = [_cell(i) for i, each in enumerate(self.program.arguments) if not each.classes and each is not spare]
        formula = self.formulas[name]
        if name not in outputs:
            needed = needed[:1]
        elif classes := [each for each in self.program.arguments if each.classes]:
            typed = ", ".join(_cell(self.program.arguments.index(each)) for each in classes)
            is_unknown = ", ".join(map(self._is_unknown, classes))
            unknown = self.program.words(say("unknown class"))
            formula = f'IF(COUNTA({typed}) = 0, "", IF(OR({is_unknown}), "{unknown}", {formula}))'
        return f'=IF(COUNT({", ".join(needed) or 0}) < {len(needed)}, "", {formula})'

    def _is_unknown(self, argument: Argument) -> str:
        typed = _cell(self.program.arguments.index(argument))
        return f'AND({_cell(self.columns[argument.name])} = {len(argument.classes)}, NOT(EXACT({typed}, "*")))'

    def _constant_range(self, values: list[Any]) -> str:
        letters = _letters(len(self.constants))
        self.constants.append(values)
        return f"constants!${letters}$1:${letters}${len(values)}"

    def _pick(self, term: Term) -> str:
        place, values = term.parts
        return f"INDEX({self._constant_range(values)}, {self._spell(place)} + 1)"

    def _interp(self, term: Term) -> str:
        return self._spell(hinges(term), ATOM)

    def _class_place(self, argument: Argument) -> str:
        typed = _cell(self.program.arguments.index(argument))
        spellings = self._constant_range(list(argument.codes))
        places = self._constant_range([place + 1 for place in argument.codes.values()])
        # MATCH would read * and ? as wildcards; = compares text as it is, in either letter case.
        found = f'SUMPRODUCT(MAX(({spellings} = TRIM({typed} & "")) * {places}))'
        return f"MOD({found} - 1, {len(argument.classes) + 1})"


def _or_star(argument: Argument) -> Text:
    return sentences(as_typed(argument), say("For one that is not listed, type * and get the average class."))


def write_workbook(program: Program, path: Path) -> None:
    calculator = _Calculator(program)
    if not calculator.fits:
        raise DataError(say("This model's formulas are too long for a workbook. Export it as python or r."))
    about = pd.DataFrame(
        {program.words(say("Type into the shaded cells of the calculator sheet.")): description(program, _or_star)}
    )
    with workbook(path) as book:
        _write_calculator(book, calculator)
        write_sheet(book, program.words(say("look-up")), _look_up(program))
        write_sheet(book, program.words(say("about")), about)
        _write_constants(book, calculator.constants)


def _write_calculator(book: Any, calculator: _Calculator) -> None:
    """The first row is filled in as an example."""
    program = calculator.program
    sheet = book.add_worksheet(program.words(say("calculator")))
    entry = book.add_format({"bg_color": "#fff9e5", "border": 4})
    result = book.add_format({"bold": True, "num_format": "0.00##"})
    heading = book.add_format({"bold": True})
    for column, title in enumerate(calculator.titles):
        is_working = column >= len(program.arguments) + len(program.outputs)
        sheet.write_string(0, column, title, heading)
        sheet.set_column(
            column, column, max(12, len(title) + 3), None, {"hidden": is_working, "level": int(is_working)}
        )
    sheet.freeze_panes(1, 0)

    typed = {each.name: _usual(each) if each.classes else float(f"{each.example:.4g}") for each in program.arguments}
    for column, each in enumerate(program.arguments):
        if each.classes:
            sheet.write_string(1, column, each.example, entry)
            choices = {"validate": "list", "source": "=" + calculator.class_lists[each.name], "show_error": False}
            sheet.data_validation(1, column, ENTRY_ROWS, column, choices)
        else:
            sheet.write_number(1, column, typed[each.name], entry)
        for row in range(2, ENTRY_ROWS + 1):
            sheet.write_blank(row, column, None, entry)

    example = program.evaluate(typed)
    for name in calculator.formulas:
        formula = calculator.guarded(name)
        for row in range(1, ENTRY_ROWS + 1):
            shown = float(np.nan_to_num(example[name])) if row == 1 else ""
            sheet.write_formula(row, calculator.columns[name], formula.replace(ROW, str(row + 1)), result, shown)


def _write_constants(book: Any, constants: list[list[Any]]) -> None:
    sheet = book.add_worksheet("constants")
    sheet.hide()
    for column, values in enumerate(constants):
        for row, value in enumerate(values):
            write = sheet.write_string if isinstance(value, str) else sheet.write_number
            write(row, column, value)


def _letters(column: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return xl_col_to_name(column)


def _cell(column: int) -> str:
    return _letters(column) + ROW


def _usual(argument: Argument) -> Any:
    """Its example, as the formulas take it."""
    return argument.classes.index(str(argument.example)) if argument.classes else argument.example


def _round_values(argument: Argument, most: int) -> np.ndarray:
    from matplotlib.ticker import MaxNLocator

    low, high = argument.span
    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)).round(10)
    inside = ticks[(ticks >= low) & (ticks <= high)]
    return inside if len(inside) else np.array([argument.example])


def _look_up(program: Program) -> pd.DataFrame:
    """The first number down the side. Across the top: the last output's own argument, a class, or the outputs."""
    down = next((each for each in program.arguments if not each.classes), program.arguments[0])
    side = np.arange(len(down.classes)) if down.classes else _round_values(down, LOOKUP_ROWS)
    given = {each.name: _usual(each) for each in program.arguments} | {down.name: side}
    table = {down.column: down.classes or side}
    column, output = list(program.outputs.items())[-1]
    classes = [each for each in program.arguments if each.classes and each is not down]
    across = program.for_last_output or next(iter(classes), None)
    if across is None or (len(program.outputs) > 1 and across.classes):
        values = program.evaluate(given)
        table |= {title: np.broadcast_to(values[name], side.shape) for title, name in program.outputs.items()}
    else:
        for heading, value in _headings(across).items():
            values = program.evaluate(given | {across.name: value})
            title = say("{output} at {input} {value}", output=column, input=across.column, value=heading)
            table[program.words(title)] = np.broadcast_to(values[output], side.shape)
    return pd.DataFrame(table).round(4)


def _headings(argument: Argument) -> dict[str, Any]:
    """The values that go across the top of a look-up table, by how they are written."""
    if argument.classes:
        return {name: place for place, name in enumerate(argument.classes[:LOOKUP_CLASSES])}
    return {f"{value:g}": value for value in _round_values(argument, LOOKUP_COLUMNS)}
