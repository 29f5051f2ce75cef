"""What the values of one column say of life and death."""

import numpy as np

from .book import Fieldbook
from .keys import label_counts, per_row, tally
from .status_words import STATES, State, meanings, state_of
from .vocabulary import VOCABULARY, has_any, header_codes, mentions, word_form, words

Legend = dict[str, State]  # what each of a column's values means
BLANK = "blank"  # names the empty cells, in a list of values
MOST_VALUES = 60  # in a column of codes; one with more holds free text
FULL = 0.8  # of the written cells, understood, in a column that is full of status words
STRAY_ZEROS = 0.05  # of the rows. A spreadsheet's formula gives 0 for an empty cell.
YES_NO = {
    "alive": (State.LIVE, State.DEAD),
    "dead": (State.DEAD, State.LIVE),
    "broken": (State.BROKEN, State.UNSTATED),
    "dominant": (State.DOMINANT, State.UNSTATED),
}


def legend_of(book: Fieldbook, name: str) -> Legend:
    """The values that are understood."""
    role = book.role(name)
    values = list(book[name].labels.categories)
    worded = {value: state_of(value, role not in (None, "remarks")) for value in values}
    legend = {value: state for value, state in worded.items() if state is not None}
    legend |= {code: STATES[state] for code, state in header_codes(name).items() if code in values}
    if not words("marking").isdisjoint(values):
        legend.pop("cut", None)
    if role == "top":
        return {value: State.BROKEN for value, state in legend.items() if state >= State.BROKEN}
    if role in YES_NO:
        for answer, state in zip(("yes", "no"), YES_NO[role], strict=True):
            legend |= {value: state for value in values if word_form(value) in words(answer)}
    elif len(legend) > 1 and "0" in values and np.mean(book[name].labels == "0") <= STRAY_ZEROS:
        legend.setdefault("0", State.UNSTATED)
    return _letters(book, name) | legend


def _letters(book: Fieldbook, name: str) -> Legend:
    """Single letters, if they are one of the sets that an inventory uses."""
    counts = label_counts(book[name].labels)
    letters = {value: count for value, count in counts.items() if len(value) == 1 and value.isascii()}
    for entry in VOCABULARY["letters"]:
        legend = {letter: STATES[state] for letter, state in entry["codes"].items() if letter in letters}
        covered = sum(letters[letter] for letter in legend)
        if next(iter(entry["codes"])) not in legend or covered < FULL * sum(letters.values()):
            continue
        marked = has_any(book.columns, entry.get("marks", []))
        headed = book.role(name) in ("status", "remarks") or mentions(name, "some_status")
        explains_all = 1 < len(legend) == len(counts)
        if len(legend) >= entry.get("under_any_header", np.inf) or (marked and explains_all):
            return legend
        if headed and (marked or State.DOMINANT not in legend.values()):
            return legend
    return {}


def states_by(book: Fieldbook, name: str, legend: Legend) -> np.ndarray:
    labels = book[name].labels
    states = np.array([legend.get(value, State.UNSTATED) for value in labels.categories], np.int8)
    return per_row(states, labels.codes, legend.get(BLANK, State.UNSTATED)).astype(np.int8)


def is_full(book: Fieldbook, name: str) -> bool:
    labels = book[name].labels
    known = labels.categories.isin(list(legend_of(book, name)))
    counts = tally(labels.codes, len(known))
    return bool(counts[known].sum() >= FULL * counts.sum() > 0)


def is_evident(book: Fieldbook, name: str) -> bool:
    """Whether a column is one of statuses, whatever its header: `cut` alone may be a treatment, but not `dead`."""
    column = book[name]
    if column.codes.max() >= MOST_VALUES or column.numeric or not is_full(book, name):
        return False
    values = column.labels.categories
    if book.role(name) == "remarks" and not _letters(book, name) and len(legend_of(book, name)) < len(values):
        return False  # Its other cells are free text, and are not asked about.
    return bool(_letters(book, name)) or any({"live", "dead"} & (meanings(value) or set()) for value in values)
