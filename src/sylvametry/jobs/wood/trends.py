"""How each property runs from pith to bark."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...modelling.by_class import class_of, cut_points
from ...modelling.inputs import Input
from ...settings.declaration import Names

MOST_BINS = 15  # of a numeric position: as many points as a small figure has room for


@dataclass(frozen=True, kw_only=True, eq=False)
class RadialProfile:
    """Where the positions are classes, `position` in both frames is the class's place in `class_names`."""

    column: str
    class_names: list[str]
    samples: pd.DataFrame  # each held-out sample's target, position, and observed and predicted value
    means: pd.DataFrame  # the same by bin of position, with the count of samples

    def table(self) -> pd.DataFrame:
        """The means, with any classes by name."""
        if not self.class_names:
            return self.means.copy()
        return self.means.assign(position=[self.class_names[round(code)] for code in self.means.position])


def radial_profile(
    book: Fieldbook, column: str | None, categorical: Names, held_out: pd.DataFrame
) -> RadialProfile | None:
    """None if no held-out sample has a position."""
    if not column:
        return None
    is_class = column in book.named(categorical, "categorical")
    described = Input.describe(book, column, is_class, training=np.ones(len(book), bool))
    positions = described.values(book, column)
    samples = held_out[["target", "observed", "predicted"]].assign(position=positions[held_out.row])
    samples = samples.dropna(subset="position")
    if samples.empty:
        return None
    edges = cut_points(positions, None if described.classes else MOST_BINS)
    binned = samples.assign(bin=class_of(samples.position.to_numpy(), edges))
    means = binned.groupby(["target", "bin"], sort=False, as_index=False).agg(
        position=("position", "mean"),
        samples=("position", "size"),
        observed=("observed", "mean"),
        predicted=("predicted", "mean"),
    )
    outward = means.sort_values("bin", kind="stable", ignore_index=True).drop(columns="bin")
    return RadialProfile(column=column, class_names=described.spellings, samples=samples, means=outward)
