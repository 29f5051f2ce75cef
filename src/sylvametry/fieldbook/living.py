"""The statuses in a table of single stems, which need be on no plot."""

import numpy as np

from ..settings.tables import Living
from .book import Fieldbook
from .status import Context, read_status


def stem_states(book: Fieldbook, settings: Living, sizes: list[str], taken: list[str]) -> np.ndarray:
    """A `State` for each row. `sizes` are the columns of its measurements, and `taken` the others in use."""
    species = next(iter(book.with_role("species")), None)
    context = Context(
        taken=[*sizes, *taken, *([species] if species else [])],
        species=species,
        sizes=sizes,
        visit=np.zeros(len(book), int),
        is_measured=np.logical_or.reduce([book[name].numbers() > 0 for name in sizes]),
    )
    return read_status(book, settings.status, settings.dead, settings.live, context).states
