"""A table of visits, read for learning: what changes, what does not, and the pairs of visits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.ages import supply_ages
from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key, repeated, share_split
from ...fieldbook.vocabulary import roles
from ...mensuration.remeasurements import VisitPairs, pair_visits
from ...modelling.inputs import Input
from ...tables import limits
from ...tables.units import convert, is_per_area
from ...text import DataError, Setting, Text, listed, say
from ...validation.folds import FEWEST_GROUPS
from ..common.choose_columns import customary, find_age, read_targets
from ..common.guides import round_ages
from ..common.wild_rows import check_size
from .clutter import Columns
from .series import Series
from .settings import GrowthSettings
from .starts import FEWEST_STEPS, Pairs, Starts
from .timeline import Subjects, Survival, calendar_years, find_subjects, read_ages, with_new_stands

OF_STANDS = ["volume", "basal_area", "stems", "dominant_height", "biomass"]
OF_STEMS = ["dbh", "height", "volume", "biomass"]
NEVER_FALL = ("dominant_height", "mean_height", "height", "dbh", "girth", "age")  # nor does a stem's volume or mass
MOST_STATE = 20  # quantities that are carried forward together
AGES_AGREE = 0.8  # the share of the steps in which age must have advanced with the calendar, to be the clock
CHANGES = 0.1  # A number that differs between visits in more of the plots than this is carried forward too.


@dataclass(frozen=True, kw_only=True)
class Remeasured:
    book: Fieldbook
    subjects: Subjects
    age: Input | None  # None where visits are timed by the calendar
    calendar: str | None
    state_inputs: list[Input]
    site_inputs: list[Input]
    targets: int  # the first so many of the state
    is_rising: list[bool]
    of_stems: bool
    visits: Starts  # a row for each of the table's; its state is blank where it cannot be used
    stays: np.ndarray  # the rows that are not carried to a goal: their stem or stand is gone, or they seem a slip
    follows_loss: np.ndarray  # the first visits after a harvest
    places: VisitPairs  # of the pairs, in the table
    pairs: Pairs
    cautions: list[Text]

    @property
    def is_aged(self) -> bool:
        return self.age is not None

    @property
    def clutter_columns(self) -> Columns | None:
        own = [self.book.role(each.name) for each in self.state_inputs]
        wanted = ("dominant_height", "basal_area", "volume")
        return Columns(*map(own.index, wanted)) if set(wanted) <= set(own) else None

    @property
    def base_age(self) -> float:
        """A round one, near the middle of the later visits'."""
        ages = round_ages(self.pairs.earlier.time.min(), self.pairs.later.time.max())
        middle = float(np.median(self.pairs.later.time))
        return float(ages[np.abs(ages - middle).argmin()]) if len(ages) else middle


def read_remeasured(book: Fieldbook, settings: GrowthSettings) -> Remeasured:
    subjects = find_subjects(book, settings, settings.tree, for_fit=True)
    if not repeated(subjects.key.codes).any():
        raise _nothing_remeasured()
    calendar, years = calendar_years(book, settings.visit)
    age, time = _clock(book, settings, subjects.key, calendar, years)
    subjects, is_former = with_new_stands(book, subjects, time if age else np.full(len(book), np.nan), years)
    of_stems = subjects.are_numbered_stems or _are_stems(book)
    targets, others = _choose_columns(book, settings, of_stems, [age, calendar])
    classes = book.named(settings.categorical, "categorical")
    inputs = [Input.describe(book, name, name in classes, np.isfinite(time)) for name in others]
    changing = [each.name for each in inputs if _changes(book, each, subjects.key)]
    limits.within(len(targets) + len(changing), MOST_STATE, say("quantities that change"))
    state = np.column_stack([read_targets(book, targets), *(book.noted_numbers(name) for name in changing)])
    names = [*targets, *changing]
    survival = Survival.read(book, settings, names if of_stems else [], subjects, time, years)
    time = np.where(survival.is_dead, np.nan, time)
    state[np.isnan(time) | survival.is_unsampled] = np.nan
    for name, values in zip(names, state.T, strict=True):
        check_size(name, values)
        if book.role(name) in NEVER_FALL:
            values[values == 0] = np.nan

    series = Series(book, settings, subjects, time, years, age is not None)
    pairing = series.pairs(state, of_stems)
    places = pairing.places
    kept = _with_enough_pairs(book, settings, state, places[pairing.is_consecutive], names, len(targets))
    state = state[:, kept]
    names = [names[column] for column in kept]
    paired = np.zeros(len(book), bool)
    paired[np.append(places.earlier, places.later)] = True
    site_inputs = [each for each in inputs if each.name not in changing and np.isfinite(each.low)]
    visits = Starts(time=time, state=state, site=read_site(site_inputs, book))
    for name in [name for name in names if name not in targets]:
        book.account.chose(say("input"), name, book.units[name])
    book.name_all_typos()
    return Remeasured(
        book=book,
        subjects=subjects,
        age=Input(age, "number", "years", unstated=book.units[age]).trained_on(time[paired]) if age else None,
        calendar=calendar,
        state_inputs=[
            Input(name, "number", book.units[name]).trained_on(state[paired, j]) for j, name in enumerate(names)
        ],
        site_inputs=site_inputs,
        targets=sum(name in targets for name in names),
        is_rising=[book.role(name) in (*NEVER_FALL, *(OF_STEMS if of_stems else ())) for name in names],
        of_stems=of_stems,
        visits=visits,
        stays=survival.has_ended | is_former | pairing.ends_in_slip,
        follows_loss=pairing.follows_loss,
        places=places,
        pairs=Pairs(
            earlier=visits[places.earlier],
            later=visits[places.later],
            groups=_groups(subjects, places.earlier),
            is_consecutive=pairing.is_consecutive,
        ),
        cautions=pairing.cautions,
    )


def read_site(inputs: list[Input], book: Fieldbook) -> np.ndarray:
    """The inputs that do not change. One that the table lacks is blank."""
    site = np.full((len(book), len(inputs)), np.nan)
    for column, each in enumerate(inputs):
        if name := book.locate(each.name):
            book.account.chose(say("class input") if each.classes else say("input"), name, book.units[name])
            site[:, column] = each.values(book, name)
    return site


def _nothing_remeasured() -> DataError:
    message = (
        "No plot was measured more than once, and growth is learned from remeasurements. If some were, name the plots "
        "with {@plot}. Otherwise use the yield job, which predicts a stand from its age and site."
    )
    return DataError(say(message))


def _clock(
    book: Fieldbook, settings: GrowthSettings, subject: Key, calendar: str | None, years: np.ndarray
) -> tuple[str | None, np.ndarray]:
    """The column of ages, unless the calendar serves better; and each row's time."""
    is_asked = settings.to_age is not None or not (settings.age is None or book.is_none(settings.age))
    name = next(iter(find_age(book, settings, settings.age)), None)
    if name is None and (is_asked or calendar is None) and not book.is_none(settings.age):
        name = supply_ages(book, book.find(settings.age, "age", "age"))
    if name is None and (is_asked or calendar is None):
        if calendar:
            raise DataError(say("{setting} needs {other}.", setting=Setting("to_age"), other=Setting("age")))
        raise DataError(
            say("No column says when each visit was. Name the ages with {@age}, or the years with {@visit}.")
        )
    if name and calendar and not is_asked:
        plots = np.where(subject.codes >= 0, subject.codes, np.nan)
        ages = convert(book[name].numbers(), book.units[name], "years", name)
        steps_by_age = pair_visits(plots, ages, years, most_apart=1)
        steps_by_year = pair_visits(plots, years, most_apart=1)
        if len(steps_by_age) < AGES_AGREE * len(steps_by_year):
            read_ages(book, name, subject, years)  # which stops if they are months
            message = "The ages in {name!r} often do not advance with the years, so the visits are timed by the years."
            book.account.remark(say(message, name=name))
            name = None
    book.account.chose(say("visit"), calendar)
    return name, read_ages(book, name, subject, years) if name else years


def _are_stems(book: Fieldbook) -> bool:
    return bool(book.with_role("dbh", "girth")) and not any(map(is_per_area, book.units.values()))


def _choose_columns(
    book: Fieldbook, settings: GrowthSettings, of_stems: bool, times: list[str | None]
) -> tuple[list[str], list[str]]:
    """The targets, and the other inputs."""
    usual = [name for name in customary(book, OF_STEMS if of_stems else OF_STANDS) if any(book[name].texts)]
    targets = book.named(settings.target, "target") or usual
    if not targets:
        message = "No column has a customary name for something that grows; found {found}. Name it with {@target}."
        raise DataError(say(message, found=listed(book.columns, 40)))
    if settings.inputs is None:
        others = [*usual, *customary(book, roles("yield_inputs")), *book.named(settings.categorical, "categorical")]
        if unused := [name for name in book.columns if name not in [*targets, *others, *times] and not book.role(name)]:
            book.account.remark(
                say("Not used as inputs: {names}. Choose others with {@inputs}.", names=listed(unused, 30))
            )
    else:
        others = book.named(settings.inputs, "inputs")
    limits.within(len(others), limits.INPUTS, say("inputs"))
    return targets, [name for name in dict.fromkeys(others) if name not in [*targets, *times]]


def _changes(book: Fieldbook, each: Input, subject: Key) -> bool:
    if each.kind != "number" or book.role(each.name) in roles("yield_inputs"):
        return False
    return share_split(subject.codes, pd.factorize(book.numbers(each.name))[0]) > CHANGES


def _with_enough_pairs(
    book: Fieldbook, settings: GrowthSettings, state: np.ndarray, steps: VisitPairs, names: list[str], targets: int
) -> list[int]:
    """The quantities that were measured again often enough. A target that the user named must have been."""
    counts = np.isfinite(state[steps.earlier] + state[steps.later]).sum(axis=0)
    kept = [int(column) for column in np.flatnonzero(counts >= FEWEST_STEPS)]
    lacking = [column for column in range(len(names)) if column not in kept]
    lacks_a_target = any(column < targets for column in lacking)
    keeps_a_target = any(column < targets for column in kept)
    if (lacks_a_target and settings.target) or not keeps_a_target:
        message = (
            "{name!r} was measured at both ends of only {count} intervals, and growth needs at least {least}. The "
            "yield job needs no remeasurements."
        )
        raise DataError(say(message, name=names[lacking[0]], count=int(counts[lacking[0]]), least=FEWEST_STEPS))
    if lacking:
        book.account.remark(
            say("Measured again too seldom to be used: {names}.", names=listed(names[j] for j in lacking))
        )
    return kept


def _groups(subjects: Subjects, rows: np.ndarray) -> np.ndarray:
    """What is held out whole. Where there are too few of the larger units, that is the plot or the stem."""
    for key in (subjects.held_out, subjects.key):
        codes = key.codes_or_own[rows]
        if key and len(np.unique(codes)) >= FEWEST_GROUPS:
            return np.unique(codes, return_inverse=True)[1]
    message = "Only {count} plots were measured again, and growth needs at least {least}."
    raise DataError(say(message, count=len(np.unique(subjects.key.codes[rows])), least=FEWEST_GROUPS))
