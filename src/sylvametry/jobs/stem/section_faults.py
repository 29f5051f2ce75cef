"""The stems whose sections would give a wrong volume."""

import numpy as np

from ...fieldbook.keys import median_by, tally
from ...text import Text, say
from .sections import OVER_BARK, UNDER_BARK, Points, section_volumes

OVERSHOOT = 1.05  # of the total height, that a length along a leaning or sweeping stem may reach
# A diameter that is this many times the one below it, and so many cm more, shows a slip in one of the two.
BULGE = 1.5
BULGE_CM = 3.0
# A stem was measured only in part if it lacks this much more of its volume than most do,
LACKING = 0.05
THICK_TOP = 1.5  # and its last diameter is so many times the usual last one, and BULGE_CM more,
HIGH_START = 0.5  # or its first lies so many metres above the usual first.
THICK_BARK = 3.0  # times the usual share of the diameter on that stem, and over this share:
LEAST_THICK_BARK = 0.4
THIN_CM = 5.0  # Near the tip, any share of bark is possible.


def stem_faults(points: Points, has_gap: np.ndarray, keep_wild: bool) -> dict[Text, np.ndarray]:
    """Masks of the stems, by reason. `has_gap` marks those that lack a section."""
    stems = len(has_gap)
    of_points = {
        say("a diameter lies above the tree's top"): points.height > OVERSHOOT * points.total_heights[points.stem]
    }
    if not keep_wild:
        of_points |= {
            say("a diameter is far above the one below it"): _bulges(points),
            say("a bark is far thicker than the others"): _thick_bark(points, stems),
            say("it was measured over less of its length than the others"): _stops_short(points, stems),
        }
    for reason, which in of_points.items():
        points.book.account.note(np.isin(np.arange(len(points.book)), points.rows[which]), reason)
    return {
        say("too few diameters along the stem"): tally(points.stem, stems) < (2 if points.length is None else 1),
        say("a section has no diameter"): has_gap,
        **{reason: tally(points.stem, stems, which) > 0 for reason, which in of_points.items()},
    }


def _bulges(points: Points) -> np.ndarray:
    over = points.diameters[OVER_BARK]
    below = np.where(points.is_first, np.inf, np.roll(over, 1))
    return (over > BULGE * below) & (over > below + BULGE_CM)


def _thick_bark(points: Points, stems: int) -> np.ndarray:
    over = points.diameters[OVER_BARK]
    share = 1 - points.diameters.get(UNDER_BARK, over) / np.where(over > THIN_CM, over, np.nan)
    return share > np.maximum(THICK_BARK * median_by(points.stem, share, stems)[points.stem], LEAST_THICK_BARK)


def _stops_short(points: Points, stems: int) -> np.ndarray:
    """The first or last points of stems that lack their butt or their top."""
    measured, whole = (
        np.bincount(points.stem, np.nan_to_num(section_volumes(points, None, each)[OVER_BARK]), stems)
        for each in (False, True)
    )
    lacking = 1 - np.divide(measured, whole, out=np.ones(stems), where=whole > 0)
    lacks_much = (lacking > np.median(lacking) + LACKING)[points.stem]
    over = points.diameters[OVER_BARK]
    ends_thick = over > THICK_TOP * np.median(over[points.is_last]) + BULGE_CM
    starts_high = points.height > np.median(points.height[points.is_first]) + HIGH_START
    return lacks_much & ((points.is_last & ends_thick) | (points.is_first & starts_high))
