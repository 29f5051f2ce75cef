"""Rows that one slip of the finger has made wild. They are named, and do not shape the model."""

from typing import NamedTuple

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key, per_row, repeated, tally
from ...fieldbook.vocabulary import roles
from ...text import DataError, Text, listed, say
from ...validation.wild import FEWEST, lone, most_lone, robust_scores
from .guides import AGE, Guide


class Ratios(NamedTuple):
    """How many times larger, or smaller, a stand must be to be wild."""

    to_usual: float  # than the usual size for its age
    to_next: float  # than the next stand


GAP = 2  # times the range of all the other values. A misplaced decimal point gives more; a long tail seldom does.
DEVIATIONS = 4  # robust standard deviations from the usual size for its age, at which a stand may be wild
TOO_LARGE = Ratios(to_usual=1.9, to_next=1.25)  # Feet give 3.3 times the height, and a poor site brings that down to 2.
TOO_SMALL = Ratios(to_usual=3, to_next=1.6)  # A small stand needs more, as it may have been thinned or suppressed.
ROTATION = 200  # times the largest gain. No felling takes more.
HIGH = 0.9  # the quantile above which all of a class stands, if it is a kind of its own
LEAST = 0.2  # of the median. Sizes are lifted to it before ratios are taken, as those of numbers near zero run wild.
FEWEST_FOR_CURVE = 2 * FEWEST  # rows, which must fix a curve as well as show what is usual about it
# Beyond these, sums of squares leave what single precision holds.
LARGEST = 1e20
SMALLEST = 1e-20


def leave_out_wild(
    book: Fieldbook, targets: list[str], Y: np.ndarray, inputs: list[str], aged: bool, plot: Key
) -> list[Text]:
    """Blank the targets of wild rows in `Y`, and say which they were. Age is the first input, if `aged`."""
    warnings = []
    age = np.where(np.isfinite(Y).any(axis=1), book.numbers(inputs[AGE]), np.nan) if aged else None
    if age is not None:
        wild = lone(age, GAP)
        warnings += _name_rows(book, inputs[AGE], wild)
        Y[wild] = np.nan
    for name, y in zip(targets, Y.T, strict=True):
        wild = _wild_targets(book, name, y, age, inputs, plot)
        warnings += _name_rows(book, name, wild)
        y[wild] = np.nan
    return warnings


def _wild_targets(
    book: Fieldbook, name: str, y: np.ndarray, age: np.ndarray | None, inputs: list[str], plot: Key
) -> np.ndarray:
    """Those far from all the others, or from those of their age, unless their class explains it."""
    wild = lone_targets(y)
    check_size(name, y[~wild])
    relative_size = None if age is None else _relative_size(age, y, wild)
    if relative_size is not None:
        others = np.where(wild, np.nan, relative_size)
        wild |= _wild_for_age(others, plot, TOO_LARGE) | _wild_for_age(1 / others, plot, TOO_SMALL)
    if not wild.any():
        return wild
    size = y if relative_size is None else relative_size
    is_explained = _in_a_high_class(book, inputs, size, plot) | _in_a_high_class(book, inputs, -size, plot)
    return wild & ~is_explained


def lone_targets(y: np.ndarray) -> np.ndarray:
    """The values that a gap sets apart. A large loss is none: a harvest takes what grew in a whole rotation."""
    wild = lone(y, GAP)
    largest_gain = np.nanmax(y[~wild], initial=0)
    return wild & ((y >= 0) | (-y > ROTATION * largest_gain))


def _in_a_high_class(book: Fieldbook, inputs: list[str], size: np.ndarray, plot: Key) -> np.ndarray:
    """The rows of classes whose several plots all stand high, as a fast species' do. Slips do not agree so."""
    explained = np.zeros(len(size), bool)
    is_high = size > np.nanquantile(size, HIGH)
    first_of_plot = ~repeated(plot.codes)
    classes = [name for name in inputs if not book[name].numeric or book.role(name) in roles("classes")]
    for name in classes:
        codes = book[name].labels.codes
        count = len(book[name].labels.categories)
        has_several_high = tally(codes, count, is_high & first_of_plot) > 1
        has_others = tally(codes, count, np.isfinite(size) & ~is_high) > 0
        explained |= per_row(has_several_high & ~has_others, codes, False)
    return explained


def note_wild_inputs(book: Fieldbook, name: str, values: np.ndarray) -> None:
    """The learners take an input partly by its rank, so a wild one is only named."""
    book.account.note(lone(values, GAP), say("{name} is far from all other values: check it", name=name))


def check_size(name: str, values: np.ndarray) -> None:
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if largest > LARGEST or 0 < largest < SMALLEST:
        message = "Column {name!r} reaches {value:.3g}, which is no measurement. Check its values and their unit."
        raise DataError(say(message, name=name, value=largest))


def _relative_size(age: np.ndarray, size: np.ndarray, wild: np.ndarray) -> np.ndarray | None:
    """Each row's size over the usual one at its age; None where the rows give no curve of growth."""
    ordinary = (age > 0) & np.isfinite(size) & ~wild
    sizes = size[ordinary]
    if len(sizes) < FEWEST_FOR_CURVE or sizes.min() < 0 or not np.median(sizes) > 0:
        return None
    offset = max(LEAST * np.median(sizes) - sizes.min(), 0)

    def against_curve_of(rows: np.ndarray) -> np.ndarray:
        usual = Guide.rough(age[rows], size[rows]).at(age)
        return np.where((age > 0) & (size + offset > 0), (size + offset) / (usual + offset), np.nan)

    first = against_curve_of(ordinary)  # This curve is drawn up by the very rows that are sought.
    return against_curve_of(ordinary & (first < TOO_LARGE.to_usual))


def _wild_for_age(relative_size: np.ndarray, plot: Key, least: Ratios) -> np.ndarray:
    is_far = (relative_size > least.to_usual) & (robust_scores(np.log(relative_size)) > DEVIATIONS)
    is_suspect = is_far | per_row(tally(plot.codes, plot.count, is_far) > 0, plot.codes, False)
    next_largest = np.nanmax(relative_size[~is_suspect], initial=1)
    wild = is_suspect & (relative_size > least.to_next * next_largest)
    # A plot that was typed in feet is wild at every visit, and counts once.
    are_few = plot.groups_among(wild) <= most_lone(np.isfinite(relative_size).sum())
    return wild & are_few


def _name_rows(book: Fieldbook, name: str, wild: np.ndarray) -> list[Text]:
    if not wild.any():
        return []
    book.account.note(wild, say("excluded: {name} is far from all other rows", name=name))
    cells = (f"{book.table.lines[row]} ({book[name].cell(int(row))})" for row in np.flatnonzero(wild))
    message = (
        "Left out of the fit, as {name} is far from all other rows, or from those of its age: row {rows}. Correct it "
        "or, if it is right, pass {@keep_wild}."
    )
    return [say(message, name=name, rows=listed(cells))]
