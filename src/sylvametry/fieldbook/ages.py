"""Stand ages: from dates where the table gives none, and never in months unawares."""

from itertools import product

import numpy as np
import pandas as pd

from ..tables.units import convert
from ..text import DataError, Setting, Text, say, sentences
from .blanks import fill_plots, fill_within_plots
from .book import Fieldbook
from .dates import DAYS_PER_YEAR, Dates, measurement_dates
from .keys import Key
from .vocabulary import roles

AGE = "age"  # the name of the column that is made from dates
ABOUT_TWELVE = (9, 15)  # months to the year, give or take the rounding of both
# An index is never wanted at this many times the oldest age, nor at such a fraction of the youngest.
FAR_BEYOND, FAR_BEFORE = 4, 2
FEWEST_AGES = 3  # different ones, to be judged. One or two are a question put to the model.
FEW_WITHIN = 0.35  # of a table's ages, within a model's range


def dated_ages(book: Fieldbook) -> list[np.ndarray]:
    """Years from planting to measurement, under each reading of the dates; none if the table lacks either."""
    planted, measured = _dates(book)
    if planted is None or measured is None:
        return []
    return [(measured.readings[end] - planted.readings[end]) / DAYS_PER_YEAR for end in (0, -1)]


def _dates(book: Fieldbook) -> tuple[Dates | None, Dates | None]:
    planted = next(filter(None, (Dates.read(book, name) for name in book.with_role("planted"))), None)
    if planted is None:
        return None, None
    names = [*book.with_role("date", "year"), *book.with_role("visit")]
    return planted, next(filter(None, (measurement_dates(book, name) for name in names)), None)


def supply_ages(book: Fieldbook, name: str | None) -> str | None:
    """The column of ages: the one given, with its blanks filled from dates, or else one made from them."""
    if name is not None and np.isfinite(book[name].numbers()).all():
        return name
    _spread_planting_dates(book)
    planted, measured = _dates(book)
    if planted is None or measured is None:
        return name
    # To the day, an age has more digits than it has meaning.
    years = np.round((measured.days() - planted.days()) / DAYS_PER_YEAR, 2)
    if name is None:
        book.add(AGE, years, "years")
    else:
        typed = book.numbers(name)
        if not (np.isnan(typed) & np.isfinite(years)).any():
            return name
        _compare_with_years(book, name, typed, years)
        book.add(name, np.where(np.isnan(typed), convert(years, "years", book.units[name]), typed), book.units[name])
    message = "Where no age is given, it is the time from {planted!r} to {measured!r}."
    book.account.remark(say(message, planted=planted.name, measured=measured.name))
    return name or AGE


def _spread_planting_dates(book: Fieldbook) -> None:
    """A plot was planted once, and that is often written on only the first of its visits."""
    for plot, name in product(book.with_role(*roles("plots"))[:1], book.with_role("planted")):
        fill_plots(book, plot, of_trees=False)
        fill_within_plots(book, name, book[plot].labels.codes, carry_down=False)


def check_ages(book: Fieldbook, name: str, plot: Key) -> None:
    """Stop if ages that give no unit are plainly in months."""
    if book.units[name]:
        return
    age = book.numbers(name)
    for years in dated_ages(book)[:1]:
        _compare_with_years(book, name, age, years)
    for other in [each for each in book.with_role("age") if each != name and book[each].numeric]:
        _compare_with_years(book, name, age, convert(book[other].numbers(), book.units[other], "years", other))
    times = (measurement_dates(book, each) for each in book.with_role("date", "year"))
    if plot and plot.count < len(book) and (dates := next(filter(None, times), None)):
        visits = pd.DataFrame({"age": age, "year": dates.readings[0] / DAYS_PER_YEAR})[plot.codes >= 0].dropna()
        by_plot = visits.groupby(plot.codes[visits.index])
        advance = by_plot.max() - by_plot.min()
        _compare_with_years(book, name, advance.age.to_numpy(), advance.year.to_numpy())
    if (age > 0).any() and np.median(age[age > 0]) > book.convention.oldest_stand:
        message = "The typical age in {name!r} is {age:g}, and such plantations are seldom so old."
        raise _months_doubt(book, name, say(message, name=name, age=np.median(age[age > 0])))


def _compare_with_years(book: Fieldbook, name: str, age: np.ndarray, years: np.ndarray) -> None:
    rows = (age > 0) & (years > 0)
    least, most = ABOUT_TWELVE
    if not book.units[name] and rows.any() and least < np.median(age[rows] / years[rows]) < most:
        raise _months_doubt(
            book, name, say("The ages in {name!r} count twelve to each of the table's years.", name=name)
        )


def _months_doubt(book: Fieldbook, name: str, evidence: Text, months_first: bool = True) -> DataError:
    months, years = (book.units_advice({name: unit}) for unit in ("months", "years"))
    if months_first:
        message = "Pass {months} if they are in months, or {years} if they are in years."
    else:
        message = "Pass {years} if they are in years, or {months} if they are in months."
    return DataError(sentences(evidence, say(message, months=months, years=years)))


def check_ages_against(book: Fieldbook, name: str, youngest: float, oldest: float, unit: str | None) -> None:
    """Stop if ages with no unit miss a model's ages [years] when read in `unit`, and fit them in the other."""
    age = book.numbers(name)
    age = age[age > 0]
    if book.units[name] or len(np.unique(age)) < FEWEST_AGES:
        return
    in_months, in_years = (np.mean((years >= youngest) & (years <= oldest)) for years in (age / 12, age))
    as_read, otherwise = (in_months, in_years) if unit == "months" else (in_years, in_months)
    if as_read < FEW_WITHIN and otherwise > 1 - FEW_WITHIN:
        message = (
            "The ages in {name!r} run from {low:.3g} to {high:.3g}, and the model knows {young:.3g} to {old:.3g} years."
        )
        evidence = say(message, name=name, low=age.min(), high=age.max(), young=youngest, old=oldest)
        raise _months_doubt(book, name, evidence, months_first=unit != "months")


def check_base_age(book: Fieldbook, name: str, base_age: float, setting: str | None, column: str | None = None) -> None:
    """Stop if a base age and the stands' ages are twelvefold apart. It is given in `setting`, or else in `column`."""
    years = convert(book.numbers(name), book.units[name], "years", name)
    if not (years > 0).any():
        return
    young, old = np.quantile(years[years > 0], [0.02, 0.98])
    ages = {"base": base_age, "young": young, "old": old}
    if not book.units[name] and FAR_BEFORE * base_age < young and young <= 12 * base_age <= 2 * old:
        message = "The base age is {base:g} years, and the ages run from {young:.3g} to {old:.3g}."
        raise _months_doubt(book, name, say(message, **ages))
    is_in_months = base_age % 6 == 0 or book.units[name] == "months"
    if base_age > FAR_BEYOND * old and is_in_months and young / FAR_BEFORE <= base_age / 12:
        advice = Setting(setting, f"{base_age / 12:g}") if setting else book.units_advice({column or "": "months"})
        message = (
            "An index at {base:g} years cannot come from stands of {young:.3g} to {old:.3g} years. Pass {advice} if "
            "that age is in months."
        )
        raise DataError(say(message, advice=advice, **ages))
