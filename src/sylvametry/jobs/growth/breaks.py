"""The changes between two visits that are no growth: a harvest, another sudden loss, or a slip."""

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import median_by
from ...fieldbook.vocabulary import word_form, words
from ...mensuration.remeasurements import VisitPairs
from ...validation.wild import NORMAL_MAD

# A stand was cut if it kept under this share of its basal area, volume or biomass,
LEAST_STOCK = 0.8
# or under this share of the stems that the usual mortality would leave, by so many standard deviations of that.
LEAST_STEMS = 0.85
STEM_DEVIATIONS = 4
USUAL_SURVIVAL = 0.75  # The quantile that stands for stands left alone, so that up to half may have been cut.
# A loss of stems must also outdo this quantile of their changes, unless under this share of the stock was kept.
LARGE_GAIN = 0.98
SHRUNK = 0.95
QUARTILE = 0.674  # of the normal distribution
# A change is a slip if it is off by this factor, and so many standard deviations, from those at about that age.
SLIP_FACTOR = 2.0
SLIP_DEVIATIONS = 6
PAIRS_PER_CLASS = 20  # of age, enough for a median and the scatter about it
MOST_CLASSES = 20
LIFT = 0.2  # of the median, added before ratios are taken, as those of numbers near zero run wild


def marked_harvests(book: Fieldbook, column: str, steps: VisitPairs) -> np.ndarray:
    """A mark that a plot keeps from visit to visit is its treatment, and no new harvest."""
    cells = book[column]
    is_marked = (
        cells.numbers() > 0 if cells.numeric else cells.where(lambda text: word_form(text) not in words("no_harvest"))
    )
    marks = np.where(is_marked & (cells.labels.codes >= 0), cells.labels.codes, -1)
    return (marks[steps.later] >= 0) & (marks[steps.later] != marks[steps.earlier])


def sudden_losses(book: Fieldbook, steps: VisitPairs, years: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Of the steps from one visit to the next, by whichever of a stand's totals the table has."""

    def shares_kept(*roles: str) -> list[np.ndarray]:
        columns = [
            np.where(usable, book.numbers(name), np.nan) for name in book.with_role(*roles) if book[name].numeric
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            return [np.log(each[steps.later] / np.where(each > 0, each, np.nan)[steps.earlier]) for each in columns]

    stock = np.fmin.reduce([np.full(len(steps), np.nan), *shares_kept("basal_area", "volume", "biomass")])
    lost = stock < np.log(LEAST_STOCK)
    for stems in shares_kept("stems"):
        lost |= _far_fewer_stems(stems, years, has_shrunk=stock < np.log(SHRUNK))
    return lost


def _far_fewer_stems(kept: np.ndarray, years: np.ndarray, has_shrunk: np.ndarray) -> np.ndarray:
    rates = (kept / years)[np.isfinite(kept)]
    if not len(rates):
        return kept < 0
    middle, usual = np.quantile(rates, [0.5, USUAL_SURVIVAL])
    reach = np.maximum(STEM_DEVIATIONS * (usual - middle) / QUARTILE * years, -np.log(LEAST_STEMS))
    # Where a few saplings stand for many, stems leap up as well as down, and no harvest raises them.
    departure = kept - min(middle, 0) * years
    largest_gain = np.nanquantile(departure, LARGE_GAIN)
    return departure < -np.where(has_shrunk, reach, np.maximum(reach, largest_gain))


def slips(state: np.ndarray, steps: VisitPairs, clocks: np.ndarray, is_aged: bool) -> np.ndarray:
    """The steps in which some quantity changes far otherwise than in the other plots."""
    span = clocks[steps.later] - clocks[steps.earlier]
    count = int(np.clip(len(steps) // PAIRS_PER_CLASS, 1, MOST_CLASSES)) if is_aged else 1
    classes = np.argsort(np.argsort(clocks[steps.earlier], kind="stable")) * count // max(len(steps), 1)
    is_far = np.zeros(len(steps), bool)
    for values in state.T:
        has_logarithm = np.isfinite(values).any() and np.nanmin(values) >= 0 and np.nanmedian(values) > 0
        if not has_logarithm:
            continue
        logs = np.log(values + LIFT * np.nanmedian(values))
        change = logs[steps.later] - logs[steps.earlier]
        departure = np.abs(change - median_by(classes, change / span, count)[classes] * span)
        scatter = NORMAL_MAD * median_by(classes, departure, count)[classes]
        is_far |= departure > np.maximum(SLIP_DEVIATIONS * scatter, np.log(SLIP_FACTOR))
    return is_far
