"""Which plots of a table were not measured. An unmeasured plot is not an empty one."""

import numpy as np

from ..tables.words import label, split_names
from ..text import DataError, Text, listed, say
from .book import Fieldbook
from .status_words import State, meanings, speaks_of, state_of
from .vocabulary import header_codes, word_form, words


def unmeasured_plots(
    book: Fieldbook, status: str | None, told: object, has_trees: np.ndarray | None
) -> dict[Text, np.ndarray]:
    """The plots that a column says were not measured, under that reason.

    `told` holds the user's own values for that. `has_trees` is given for a tree list's plots, where a plot with no
    trees would count as zero, so that a status which only such plots have must be understood.
    """
    name = book.find(status, "status", "plot_status", "plot_measured", "status")
    if name is None:
        if told is not None:
            raise DataError(say("{@unmeasured} needs a column of the plots' statuses, such as plot_status."))
        return {}
    book.account.chose(say("status of the plot"), name)
    labels = book[name].labels
    values = list(labels.categories)
    own = [] if book.is_none(split_names(told)) else [label(value) for value in split_names(told)]
    if stray := [value for value in own if value not in values]:
        message = "{@unmeasured}: no plot has the status {value!r}; found {found}."
        raise DataError(say(message, value=stray[0], found=listed(book[name].spellings(), 20)))
    verdicts = {value: True if value in own else _says_unmeasured(book, name, value) for value in values}
    is_unmeasured = labels.isin([value for value, verdict in verdicts.items() if verdict])
    if has_trees is not None:
        if (both := is_unmeasured & has_trees).any():
            message = "{name!r} says that a plot was not measured (row {rows}), yet it has trees. Correct one of them."
            raise DataError(say(message, name=name, rows=book.account.row_numbers(both)))
        unclear = [value for value in values if verdicts[value] is None and not (has_trees & (labels == value)).any()]
        if unclear and told is None:
            message = (
                "Plots with no trees have {name!r} {values}. Pass {@unmeasured:{values}}, with those that mean that "
                "the plot was not measured; or {@unmeasured:none} if all are empty plots."
            )
            raise DataError(say(message, name=name, values=",".join(unclear)))
    return {say("the plot was not measured"): is_unmeasured} if is_unmeasured.any() else {}


def _says_unmeasured(book: Fieldbook, name: str, value: str) -> bool | None:
    """None where the value is not understood."""
    if book.role(name) == "plot_measured" and word_form(value) in words("yes") | words("no"):
        return word_form(value) in words("no")
    text = header_codes(name).get(value, value)
    if word_form(text) in words("measured_plot"):
        return False
    return state_of(text, True) == State.UNSAMPLED if meanings(text) else None


def remarked_unmeasured(book: Fieldbook, is_bare: np.ndarray) -> dict[Text, np.ndarray]:
    """Those of the plots with nothing on them whose remarks, or some unknown column, say that they were not reached."""
    found = {}
    for name in book.columns if is_bare.any() else []:
        if book.role(name) in (None, "remarks") and not book[name].numeric:
            said = is_bare & book[name].where(lambda text: speaks_of("unsampled", text), exact=True)
            if said.any():
                found[say("{name!r} says that they were not measured", name=name)] = said
    return found
