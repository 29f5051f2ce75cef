"""Rows that one slip of the finger has made wild. They are named, and do not shape the model."""

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key, per_row, repeated, tally
from ...fieldbook.vocabulary import roles
from ...text import DataError, Text, listed, say
from ...validation.wild import FEWEST, lone, most_lone, robust_scores
from .guides import Guide

GAP = 2  # times the range of all the other values. A misplaced decimal point gives more; a long tail seldom does.
DEVIATIONS = 4  # robust standard deviations from the usual size for its age, at which a stand may be wild
# It must also be so many times that size, and so many times the next stand. Feet give 3.3 times the height, and a
# poor site brings that down to 2. A small stand needs more, as it may have been thinned or suppressed.
TOO_LARGE, TOO_SMALL = (1.9, 1.25), (3, 1.6)
ROTATION = 200  # times the largest gain. No felling takes more.
HIGH = 0.9  # the quantile above which all of a class stands, if it is a kind of its own
LEAST = 0.2  # of the median. Sizes are lifted to it before ratios are taken, as those of numbers near zero run wild.
LARGEST, SMALLEST = 1e20, 1e-20  # Beyond these, sums of squares leave what single precision holds.


def leave_out_wild(
    book: Fieldbook, targets: list[str], Y: np.ndarray, inputs: list[str], aged: bool, plot: Key
) -> list[Text]:
    """Blank the targets of wild rows in `Y`, and say which they were. Age is the first input, if `aged`."""
    warnings = []
    if aged:
        age = np.where(np.isfinite(Y).any(axis=1), book.numbers(inputs[0]), np.nan)
        wild = lone(age, GAP)
        warnings += _named(book, inputs[0], wild)
        Y[wild] = np.nan
    for name, y in zip(targets, Y.T, strict=True):
        wild = lone_targets(y)
        check_size(name, y[~wild])
        standing = _against_age(age, y, wild) if aged else None
        if standing is not None:
            others = np.where(wild, np.nan, standing)
            wild |= _wild_for_age(others, plot, *TOO_LARGE) | _wild_for_age(1 / others, plot, *TOO_SMALL)
        if wild.any():
            level = y if standing is None else standing
            wild &= ~(_in_a_high_class(book, inputs, level, plot) | _in_a_high_class(book, inputs, -level, plot))
        warnings += _named(book, name, wild)
        y[wild] = np.nan
    return warnings


def lone_targets(y: np.ndarray) -> np.ndarray:
    """The values that a gap sets apart. A large loss is none: a harvest takes what grew in a whole rotation."""
    wild = lone(y, GAP)
    return wild & ((y >= 0) | (-y > ROTATION * np.nanmax(y[~wild], initial=0)))


def _in_a_high_class(book: Fieldbook, inputs: list[str], standing: np.ndarray, plot: Key) -> np.ndarray:
    """The rows of classes whose several plots all stand high, as a fast species' do. Slips do not agree so."""
    explained = np.zeros(len(standing), bool)
    is_high = standing > np.nanquantile(standing, HIGH)
    first_of_plot = ~repeated(plot.codes)
    for name in [name for name in inputs if not book[name].numeric or book.role(name) in roles("classes")]:
        codes = book[name].labels.codes
        count = len(book[name].labels.categories)
        has_others = tally(codes, count, np.isfinite(standing) & ~is_high) > 0
        explained |= per_row((tally(codes, count, is_high & first_of_plot) > 1) & ~has_others, codes, False)
    return explained


def note_wild_inputs(book: Fieldbook, name: str, values: np.ndarray) -> None:
    """The learners take an input partly by its rank, so a wild one is only named."""
    book.account.note(lone(values, GAP), say("{name} is far from all other values: check it", name=name))


def check_size(name: str, values: np.ndarray) -> None:
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if largest > LARGEST or 0 < largest < SMALLEST:
        message = "Column {name!r} reaches {value:.3g}, which is no measurement. Check its values and their unit."
        raise DataError(say(message, name=name, value=largest))


def _against_age(age: np.ndarray, size: np.ndarray, wild: np.ndarray) -> np.ndarray | None:
    """Each row's size over the usual one at its age; None where the rows give no curve of growth."""
    ordinary = (age > 0) & np.isfinite(size) & ~wild
    if ordinary.sum() < 2 * FEWEST or size[ordinary].min() < 0 or not np.median(size[ordinary]) > 0:
        return None
    offset = max(LEAST * np.median(size[ordinary]) - size[ordinary].min(), 0)
    for _ in range(2):  # The first curve is drawn up by the very rows that are sought.
        usual = Guide.rough(age[ordinary], size[ordinary]).at(age)
        standing = np.where((age > 0) & (size + offset > 0), (size + offset) / (usual + offset), np.nan)
        ordinary &= standing < TOO_LARGE[0]
    return standing


def _wild_for_age(standing: np.ndarray, plot: Key, times_usual: float, times_next: float) -> np.ndarray:
    far = (standing > times_usual) & (robust_scores(np.log(standing)) > DEVIATIONS)
    on_its_plot = per_row(tally(plot.codes, plot.count, far) > 0, plot.codes, False)
    wild = (far | on_its_plot) & (standing > times_next * np.nanmax(standing[~(far | on_its_plot)], initial=1))
    # A plot that was typed in feet is wild at every visit, and counts once.
    return wild & (plot.groups_among(wild) <= most_lone(np.isfinite(standing).sum()))


def _named(book: Fieldbook, name: str, wild: np.ndarray) -> list[Text]:
    if not wild.any():
        return []
    book.account.note(wild, say("excluded: {name} is far from all other rows", name=name))
    cells = (f"{book.table.lines[row]} ({book[name].cell(int(row))})" for row in np.flatnonzero(wild))
    message = (
        "Left out of the fit, as {name} is far from all other rows, or from those of its age: row {rows}. Correct it "
        "or, if it is right, pass {@keep_wild}."
    )
    return [say(message, name=name, rows=listed(cells))]
