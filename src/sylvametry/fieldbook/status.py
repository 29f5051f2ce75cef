"""Which trees are live, dead, broken or dominant. Every value is understood or asked about."""

from dataclasses import dataclass

import numpy as np

from ..tables.words import as_list, label, split_names, tidy
from ..text import DataError, Text, UnknownCodes, listed, say
from .book import Fieldbook
from .keys import label_counts, share_split
from .status_legends import BLANK, MOST_VALUES, YES_NO, Legend, is_evident, is_full, legend_of, states_by
from .status_words import State, speaks_of, state_of
from .vocabulary import header_codes, mentions, word_form, words

MOST_TEXTS = 5000  # A column with more different cells is not searched for a word.
LONGEST_CODE = 3  # letters. `tot` may be a species' code.


@dataclass(frozen=True, kw_only=True)
class Context:
    """What is known of a tree list before its statuses."""

    taken: list[str]  # columns that are in use
    species: str | None
    sizes: list[str]  # the columns of diameters and heights
    visit: np.ndarray
    is_measured: np.ndarray  # whether a row has a diameter or a height


@dataclass(frozen=True)
class Status:
    states: np.ndarray  # a State for each row
    column: str | None  # the one that decides
    dead: list[str]  # those of its values that only the user could explain
    live: list[str]


def read_status(book: Fieldbook, given: str | None, dead: object, live: object, context: Context) -> Status:
    """One column decides life and death. Others add only what they say in known words."""
    deciding = None
    if not book.is_none(given):
        deciding = book.column(given, "status") if given else _deciding_column(book, context)
    states = np.zeros(len(book), np.int8)
    told_dead: list[str] = []
    told_live: list[str] = []
    if deciding:
        legend = legend_of(book, deciding)
        told_dead, told_live = _settle(book, deciding, legend, dead, live)
        legend |= dict.fromkeys(told_dead, State.DEAD) | dict.fromkeys(told_live, State.LIVE)
        states = states_by(book, deciding, legend)
        if BLANK not in legend:  # Elsewhere the word stands for a blank cell.
            states[book[deciding].where(lambda text: word_form(text) in words("not_found"))] = State.GONE
        book.account.chose(say("status"), deciding)
        _remark_on_unstated(book, deciding, states)
    elif dead or live:
        message = "{@dead} and {@live} need a column of statuses. Name it with {@status}."
        raise DataError(say(message))
    if not book.is_none(given):
        states = _with_other_columns(book, states, deciding, bool(given), context)
    return Status(states, deciding, told_dead, told_live)


def _deciding_column(book: Fieldbook, context: Context) -> str | None:
    """The column with a status header or, failing that, the one that is full of status words."""
    free = [name for name in book.columns if name not in context.taken]
    headed = [name for name in book.with_role("status", "alive", "dead") if name in free and _holds_codes(book, name)]
    if headed and (is_full(book, headed[0]) or header_codes(headed[0])):
        return headed[0]
    free = [name for name in free if not mentions(name, "not_the_tree")]
    full = [name for name in free if book.role(name) in (None, "row", "remarks", "status") and is_evident(book, name)]
    if len({(states_by(book, name, legend_of(book, name)) > State.BROKEN).tobytes() for name in full}) > 1:
        raise _which_column(full)
    if full or headed:
        return [*full, *headed][0]
    loose = [name for name in free if book.role(name) is None and _is_some_status_of_trees(book, name, context)]
    if len(loose) > 1:
        raise _which_column(loose)
    return next(iter(loose), None)


def _holds_codes(book: Fieldbook, name: str) -> bool:
    """Not so for an empty column, or for a rate of mortality."""
    return bool((book[name].labels.codes >= 0).any()) and book[name].is_whole


def _is_some_status_of_trees(book: Fieldbook, name: str, context: Context) -> bool:
    """As `Status 2023` is, but not a plot's status, nor a species' on a red list."""
    if not (mentions(name, "some_status") and _holds_codes(book, name)):
        return False
    groups = [context.visit, *([book[context.species].labels.codes] if context.species else [])]
    return all(share_split(group, book[name].identities()) > 0 for group in groups)


def _which_column(names: list[str]) -> DataError:
    message = "Columns {names} each say which trees are dead, and they differ. Pass {@status:{name}} or name another."
    return DataError(say(message, names=listed(names), name=names[-1]))


def _with_other_columns(
    book: Fieldbook, states: np.ndarray, deciding: str | None, was_named: bool, context: Context
) -> np.ndarray:
    headed = [name for name in book.with_role("status", *YES_NO, "top", "remarks") if name not in context.taken]
    for name in [name for name in dict.fromkeys([*headed, *book.columns]) if name != deciding]:
        is_remark = book.role(name) == "remarks"
        more = states_by(book, name, legend_of(book, name)) if name in headed else _stray_words(book, name, context)
        if more is None:
            continue
        # On a row with no tree, the word is not about some part or neighbour of one.
        if is_remark and not context.is_measured.all():
            unsampled = ~context.is_measured & book[name].where(lambda text: speaks_of("unsampled", text), exact=True)
            more = np.where(unsampled, State.UNSAMPLED, more)
        if deciding and (was_named or is_remark or name not in headed):  # It speaks only for trees with no status.
            more = np.where((more <= State.BROKEN) | (states == State.UNSTATED), more, State.UNSTATED)
        if (more > np.maximum(states, State.LIVE)).any():
            book.account.chose(say("status"), name)
        states = np.maximum(states, more)
        if is_remark and not deciding:
            _remark_on_free_text(book, name, more)
    return states


def _stray_words(book: Fieldbook, name: str, context: Context) -> np.ndarray | None:
    """A status that fills a cell meant for something else: `dead` for a height, or `snag` for a product."""
    column = book[name]
    if name == context.species or name in context.sizes:
        least = State.BROKEN
    elif book.role(name) == "crown_class" or (book.role(name) is None and not mentions(name, "not_the_tree")):
        least = State.DEAD  # Here `cut` or `thinned` may be a treatment.
    else:
        return None
    if column.exact or (name not in context.sizes and column.codes.max() > MOST_TEXTS):
        return None
    worded = [text for text in column.texts if text[:1].isalpha() and (len(text) > LONGEST_CODE or not text.isascii())]
    said = {text: state for text in worded if (state := state_of(text, False) or State.UNSTATED) >= least}
    if not said:
        return None
    return np.array([said.get(text, State.UNSTATED) for text in column.texts], np.int8)[column.codes]


def _settle(book: Fieldbook, name: str, legend: Legend, dead: object, live: object) -> tuple[list[str], list[str]]:
    """The values that the user calls dead, and live. To list only one kind is to say that the rest are the other."""
    labels = book[name].labels
    counts = label_counts(labels)
    told_dead, told_live = _values(dead, counts), _values(live, counts)
    if both := set(told_dead) & set(told_live):
        raise DataError(say("{@dead} and {@live} both list {values}.", values=listed(sorted(both))))
    explained = {*legend, *told_dead, *told_live}
    unknown = sorted((value for value in counts if value not in explained), key=lambda value: -counts[value])
    if not unknown:
        return told_dead, told_live
    listed_none = "none" in [*as_list(dead), *as_list(live)]
    applies = listed_none or not {*told_dead, *told_live}.isdisjoint([*counts, BLANK]) or len(counts) == 1
    if bool(dead) != bool(live) and applies:
        state = say("live") if dead else say("dead")
        message = "In column {name!r}, the other values are taken as {state}: {values}."
        book.account.remark(say(message, name=name, state=state, values=_spelled(book, name, unknown)))
        return (told_dead, told_live + unknown) if dead else (told_dead + unknown, told_live)
    if len(counts) == 1 and not (dead and live) and 2 * counts[unknown[0]] > len(labels):
        return told_dead, told_live + unknown  # No survey is of dead trees alone.
    spellings = {_spelled(book, name, [value]): counts[value] for value in unknown[:MOST_VALUES]}
    raise UnknownCodes(_doubt(book, name, unknown, counts, told_dead, told_live), spellings, told_dead, told_live)


def _values(given: object, present: dict[str, int]) -> list[str]:
    """A list of values. Commas part them, but for those within a value that the column has."""
    values = []
    for text in map(tidy, as_list(given)):
        whole = [value for value in present if "," in value and value in text]
        for value in whole:
            text = text.replace(value, "")
        values += [*whole, *map(label, split_names(text))]
    return [value for value in values if value and (value != "none" or value in present)]


def _spelled(book: Fieldbook, name: str, values: list[str]) -> str:
    spellings = dict(zip(book[name].labels.categories, book[name].spellings(), strict=True))
    return listed((spellings[value] for value in values), 12)


def _doubt(
    book: Fieldbook, name: str, unknown: list[str], counts: dict[str, int], dead: list[str], live: list[str]
) -> Text:
    found = listed((f"{_spelled(book, name, [value])} ({counts[value]:,})" for value in unknown), 12)
    # Most trees are alive, so a value that most of them have is the live one.
    is_usual = counts[unknown[0]] == max(counts.values())
    suspects = unknown[1:] if is_usual and len(unknown) > 1 else unknown
    if is_usual and len(unknown) == 1 < len(counts):
        message = (
            "The commonest value of {name!r} is not known: {found}. Pass {@live:{live}} if it means live, or "
            "{@dead:{dead}} if it means dead."
        )
        return say(message, name=name, found=found, dead=",".join(dead + unknown), live=",".join(live + unknown))
    if dead and live:
        message = (
            "Column {name!r} holds values that are not known, with their counts: {found}. Pass {@dead:{dead}} if "
            "they mean dead, or {@live:{live}} if they mean live."
        )
        return say(message, name=name, found=found, dead=",".join(dead + unknown), live=",".join(live + unknown))
    message = (
        "Column {name!r} holds values that are not known, with their counts: {found}. Pass {@dead:{dead}} if that "
        "is how dead or missing trees are marked; if not, list their values instead, or none if every tree is live."
    )
    return say(message, name=name, found=found, dead=",".join(suspects[:MOST_VALUES]))


def _remark_on_unstated(book: Fieldbook, name: str, states: np.ndarray) -> None:
    unstated = states == State.UNSTATED
    if unstated.any() and (states == State.LIVE).any():
        message = "{count:,} rows have no known status in {name!r}, and count as live."
        book.account.remark(say(message, count=int(unstated.sum()), name=name))


def _remark_on_free_text(book: Fieldbook, name: str, states: np.ndarray) -> None:
    rows = (states == State.UNSTATED) & book[name].where(lambda text: speaks_of("dead", text), exact=True)
    if rows.any():
        message = (
            "Column {name!r} speaks of something dead in row {rows}. Free text never decides, so those trees count "
            "as live; give dead ones a column of their own."
        )
        book.account.remark(say(message, name=name, rows=book.account.row_numbers(rows)))


def marked(book: Fieldbook, role: str, meaning: str, kind: str) -> np.ndarray:
    """The rows that a column of this role marks, by an inventory's code for `meaning` or by a word of that `kind`."""
    rows = np.zeros(len(book), bool)
    for name in book.with_role(role):
        codes = [code for code, each in header_codes(name).items() if each == meaning]
        rows |= book[name].labels.isin(codes)
        if kind:
            rows |= book[name].where(lambda text: word_form(text) in words(kind))
    return rows
