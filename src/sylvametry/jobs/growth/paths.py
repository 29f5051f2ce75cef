"""Each plot's path: its visits and then its projection, with the increments and the age at which those cross."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.keys import per_row
from ...tables.write import rounded
from ...text import say
from ..common.guides import AGE_STEPS
from .model import GrowthModel, latest_visits
from .remeasured import Remeasured
from .starts import thinned_last

MOST_POINTS = 20  # projected for each plot,
MOST_ROWS = 100_000  # and for all together, though each keeps its goal
SEARCHED_AGES = 40  # from a plot's latest, among which its culmination is sought,
SEARCH_REACH = 2.0  # up to so many times the oldest age that was measured
DIGITS = 6  # significant


@dataclass(frozen=True, kw_only=True)
class Traced:
    paths: pd.DataFrame
    culmination: pd.DataFrame | None


def trace(model: GrowthModel, data: Remeasured, goals: np.ndarray) -> Traced:
    plots = data.subjects.key.codes_or_own
    latest = latest_visits(plots, data.visits, data.targets)
    latest = latest[np.isfinite(goals[latest])]
    starts = data.visits[latest]
    times = _times(starts.time, np.maximum(goals[latest], starts.time), model.projection.is_aged)
    lead = _lead(model, data)
    searched = np.empty((len(latest), 0))
    if lead is not None and model.age:
        oldest = SEARCH_REACH * np.maximum(model.age.high, starts.time)
        searched = np.geomspace(starts.time, oldest, SEARCHED_AGES).T
    values = model.projection.values(starts, np.hstack([times, searched]))
    at_times, at_searched = np.split(values, [times.shape[1]], axis=1)
    paths = _path_table(model, data, latest, times, at_times)
    if lead is None or model.age is None:
        return Traced(paths=paths, culmination=None)
    return Traced(paths=paths, culmination=_culmination(model, data, latest, lead, searched, at_searched[..., lead]))


def _lead(model: GrowthModel, data: Remeasured) -> int | None:
    """The target whose increments say when to fell: the volume, or else the first that grows."""
    gains = np.nansum(data.pairs.later.state - data.pairs.earlier.state, axis=0)
    growing = [column for column in range(data.targets) if gains[column] > 0]
    return min(growing, key=lambda column: data.book.role(model.state[column].name) != "volume", default=None)


def _times(begun: np.ndarray, goals: np.ndarray, is_aged: bool) -> np.ndarray:
    """A row for each plot: round ages, or round numbers of years on, up to its goal. That fills the rest of the row."""
    points = int(np.clip(MOST_ROWS // max(len(begun), 1), 1, MOST_POINTS))
    longest = float((goals - begun).max(initial=0))
    step = next((step for step in AGE_STEPS[1:] if longest / step <= points), longest / points)
    first = np.floor(begun / step + 1e-9) * step if is_aged else begun
    return np.minimum(first[:, None] + step * np.arange(1, np.ceil(longest / step) + 2), goals[:, None])


def _names(data: Remeasured, rows: np.ndarray) -> dict[str, pd.Categorical]:
    return {name: data.book[name].taken(rows).as_text() for name in data.subjects.key.columns}


def _path_table(
    model: GrowthModel, data: Remeasured, latest: np.ndarray, times: np.ndarray, values: np.ndarray
) -> pd.DataFrame:
    starts = data.visits[latest]
    projected = model.projection.with_bounds(values, starts, times)
    is_new = times > np.column_stack([starts.time, times[:, :-1]])
    measured = data.visits.measured(data.targets)
    rows = np.append(measured, latest[np.nonzero(is_new)[0]])
    time = np.append(data.visits.time[measured], times[is_new])
    is_projected = np.arange(len(rows)) >= len(measured)
    plots = pd.factorize(data.subjects.key.codes_or_own)[0][rows]
    order = np.lexsort((thinned_last(data.visits.state[rows]), is_projected, time, plots))
    years = np.where(np.diff(plots[order], prepend=-1) == 0, np.diff(time[order], prepend=np.nan), np.nan)
    table = {
        **_names(data, rows[order]),
        model.time_name: rounded(time[order]),
        "source": pd.Categorical.from_codes(is_projected[order].astype(int), ["measured", "projected"]),
    }
    blank = np.full(len(measured), np.nan)
    for column, each in enumerate(model.targets):
        value = np.append(data.visits.state[measured, column], projected.value[is_new, column])[order]
        own = {
            "lower": np.append(blank, projected.lower[is_new, column])[order],
            "upper": np.append(blank, projected.upper[is_new, column])[order],
            "cai": np.diff(value, prepend=np.nan) / np.where(years > 0, years, np.nan),
            **({"mai": value / time[order]} if model.age and data.book.role(each.name) != "stems" else {}),
        }
        table[each.name] = np.where(is_projected[order], rounded(value, DIGITS), value)
        table |= {f"{each.name}_{part}": rounded(figures, DIGITS) for part, figures in own.items()}
    is_beyond = model.projection.is_beyond(starts, times)[is_new]
    table["extrapolated"] = np.append(np.zeros(len(measured), bool), is_beyond)[order]
    return pd.DataFrame(table)


def _culmination(
    model: GrowthModel, data: Remeasured, latest: np.ndarray, lead: int, ages: np.ndarray, values: np.ndarray
) -> pd.DataFrame:
    """The current increment crosses the mean one where that peaks: ahead of the latest visit, or at an earlier one."""
    starts = data.visits[latest]
    increments = np.nan_to_num(values / ages)
    top = increments.argmax(axis=1)
    each = np.arange(len(latest))
    around = top.clip(1, ages.shape[1] - 2)
    before, at, after = (increments[each, around + offset] for offset in (-1, 0, 1))
    bend = before - 2 * at + after
    shift = np.divide(before - after, 2 * bend, out=np.zeros(len(each)), where=(top == around) & (bend < 0))
    age = ages[each, top] * (ages[:, 1] / ages[:, 0]) ** shift  # the top of the parabola through three ages
    peak = increments[each, top]

    visits = pd.DataFrame({"age": data.visits.time, "increment": data.visits.state[:, lead] / data.visits.time})
    plots = data.subjects.key.codes_or_own
    by_plot = visits.dropna().groupby(plots[visits.dropna().index])
    own = plots[latest]
    best = by_plot.increment.idxmax().reindex(own, fill_value=-1).to_numpy()
    first_age = by_plot.age.min().reindex(own).to_numpy()
    is_past = per_row(visits.increment.to_numpy(), best, -np.inf) >= peak
    age = np.where(is_past, per_row(visits.age.to_numpy(), best, np.nan), age)
    peak = np.where(is_past, per_row(visits.increment.to_numpy(), best, np.nan), peak)
    notes = {
        say("not measured at the latest visit"): np.isnan(values[:, 0]),
        say("it was cut, and its increment lacks what was removed"): np.isin(own, plots[data.follows_loss]),
        say("already falling at the first visit"): is_past & (age == first_age),
        say("still rising at twice the oldest age"): ~is_past & (top == ages.shape[1] - 1),
    }
    is_known = ~np.logical_or.reduce(list(notes.values()))
    notes[say("at a visit that was measured")] = is_past
    note = np.array([*notes, ""], object)[np.argmax([*notes.values(), np.ones(len(each), bool)], axis=0)]
    columns = {
        "target": model.state[lead].name,
        "latest_age": starts.time,
        "culmination_age": np.where(is_known, age, np.nan).round(1),
        "mean_annual_increment": rounded(np.where(is_known, peak, np.nan), DIGITS),
        "extrapolated": is_known & model.projection.is_beyond(starts, age[:, None])[:, 0],
        "note": pd.Series(note, dtype=object),
    }
    return pd.DataFrame({**_names(data, latest), **columns})
