"""A program as a workbook with live formulas, and a look-up table to print."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..tables.write import workbook, write_sheet
from ..text import DataError, say
from .equation import description
from .notation import ATOM, Notation
from .program import Argument, Program, Term, hinges

ENTRY_ROWS, LONGEST_FORMULA, LOOKUP_COLUMNS = 100, 8192, 15


def write_workbook(program: Program, path: Path) -> None:
    from xlsxwriter.utility import xl_col_to_name as letters

    classes = [each for each in program.arguments if each.classes]
    hidden = [name for name in program.steps if name not in program.outputs.values()]
    # Inputs, then outputs, then the working. A class's own name stands for its place, among the working.
    first_output = len(program.arguments)
    place = {each.name: i for i, each in enumerate(program.arguments)}
    place |= {
        name: first_output + i
        for i, name in enumerate([*program.outputs.values(), *(each.name for each in classes), *hidden])
    }
    lists: list[list[Any]] = []

    def listed(values: list[Any]) -> str:
        lists.append(values)
        return f"constants!${letters(len(lists) - 1)}$1:${letters(len(lists) - 1)}${len(values)}"

    def picked(term: Term) -> str:
        return f"INDEX({listed(term.parts[1])}, {spell(term.parts[0])} + 1)"

    forms = {op: f"{op.upper()}({{}})" for op in ("exp", "sqrt", "tanh", "sin", "sign")} | {
        "log": "LN({})",
        "minimum": "MIN({}, {})",
        "maximum": "MAX({}, {})",
        "logsig": "(0.5 + 0.5 * TANH(0.5 * ({})))",
    }
    spell: Notation = Notation(
        {**forms, "pick": picked, "interp": lambda term: spell(hinges(term), ATOM)},
        lambda name: f"{letters(place[name])}@",
    )
    formulas = {name: spell(term) for name, term in program.steps.items()}
    for each in classes:
        typed = f"{letters(program.arguments.index(each))}@"
        # MATCH would read * and ? as wildcards; = compares text as it is, in either letter case.
        spellings, places = listed(list(each.codes)), listed([i + 1 for i in each.codes.values()])
        found = f'SUMPRODUCT(MAX(({spellings} = TRIM({typed} & "")) * {places}))'
        formulas[each.name] = f"MOD({found} - 1, {len(each.classes) + 1})"
    if max(map(len, formulas.values())) > LONGEST_FORMULA - 500 or len(place) + len(lists) > 16_000:
        raise DataError(say("This model's formulas are too long for a workbook. Export it as python or r."))
    numbers = [f"{letters(i)}@" for i, each in enumerate(program.arguments) if not each.classes]
    example = program.evaluate(
        {
            each.name: each.classes.index(str(each.example)) if each.classes else _tidy(each)
            for each in program.arguments
        }
    )

    with workbook(path) as book:
        sheet, titles = (
            book.add_worksheet("calculator"),
            [
                *(each.column for each in program.arguments),
                *program.outputs,
                *(each.name for each in classes),
                *hidden,
            ],
        )
        entry, result = (
            book.add_format({"bg_color": "#fff9e5", "border": 4}),
            book.add_format({"bold": True, "num_format": "0.00##"}),
        )
        last_output = first_output + len(program.outputs)
        for column, title in enumerate(titles):
            sheet.write_string(0, column, title, book.add_format({"bold": True}))
            sheet.set_column(
                column,
                column,
                max(12, len(title) + 3),
                None,
                {"hidden": column >= last_output, "level": int(column >= last_output)},
            )
        sheet.freeze_panes(1, 0)
        for row in range(1, ENTRY_ROWS + 1):
            for column, each in enumerate(program.arguments):
                write = sheet.write_blank if row > 1 else sheet.write_string if each.classes else sheet.write_number
                write(row, column, each.example if each.classes else _tidy(each), entry)
            for name, formula in formulas.items():
                needed = _reads(program, name, numbers) if name in program.outputs.values() else numbers[:1]
                guarded = f'=IF(COUNT({", ".join(needed) or 0}) < {len(needed)}, "", {formula})'
                sheet.write_formula(
                    row,
                    place[name],
                    guarded.replace("@", str(row + 1)),
                    result,
                    float(np.nan_to_num(example[name])) if row == 1 else "",
                )
        write_sheet(book, "look-up", _look_up(program))
        write_sheet(
            book,
            "about",
            pd.DataFrame({"Type into the shaded cells of the calculator sheet.": description(program)}),
        )
        constants = book.add_worksheet("constants")
        for column, values in enumerate(lists):
            for row, value in enumerate(values):
                (constants.write_string if isinstance(value, str) else constants.write_number)(row, column, value)


def _reads(program: Program, output: str, numbers: list[str]) -> list[str]:
    """The cells that an output needs: a site's height does not need the measured height, which comes last."""
    return (
        numbers[:-1]
        if any(column.startswith("site_index") for column in program.outputs)
        and output == next(iter(program.outputs.values()))
        else numbers
    )


def _tidy(each: Argument) -> float:
    return float(f"{each.example:.4g}")


def _steps(each: Argument, most: int) -> np.ndarray:
    from matplotlib.ticker import MaxNLocator

    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(*each.span)).round(10)
    inside = ticks[(ticks >= each.span[0]) & (ticks <= each.span[1])]
    return inside if len(inside) else np.array([each.example])


def _look_up(program: Program) -> pd.DataFrame:
    """The first number down the side. Across the top: a site's heights, else a class, else the outputs."""
    usual = {
        each.name: each.classes.index(str(each.example)) if each.classes else each.example for each in program.arguments
    }
    down = next((each for each in program.arguments if not each.classes), program.arguments[0])
    side = np.arange(len(down.classes)) if down.classes else _steps(down, 50)
    (column, output), table = list(program.outputs.items())[-1], {down.column: down.classes or side}
    across = (
        program.arguments[-1]
        if column.startswith("site_index")
        else next((each for each in program.arguments if each.classes and each is not down), None)
    )
    if across is None or (len(program.outputs) > 1 and across.classes):
        values = program.evaluate(usual | {down.name: side})
        table |= {column: np.broadcast_to(values[name], side.shape) for column, name in program.outputs.items()}
    else:
        for value in range(min(len(across.classes), 60)) if across.classes else _steps(across, LOOKUP_COLUMNS):
            title = (
                f"{column} at {across.column} {across.classes[int(value)] if across.classes else format(value, 'g')}"
            )
            table[title] = np.broadcast_to(
                program.evaluate(usual | {down.name: side, across.name: value})[output], side.shape
            )
    return pd.DataFrame(table).round(4)
