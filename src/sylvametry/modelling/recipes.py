"""The papers' networks, with every setting open to the user."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..learners.coding import Coded, Coding
from ..settings.fitting import NetworkFit
from ..tables.words import split_names, split_pairs
from ..text import DataError, one_of, say
from ..validation.scores import accuracy
from ..work import parallel_map

LARGEST_NETWORK = 500  # hidden units. Levenberg-Marquardt's cost grows with the cube of the weights.


class Search(NamedTuple):
    best: Coded
    sizes: pd.DataFrame  # a row for each hidden size


@dataclass(frozen=True, kw_only=True)
class NetworkSize:
    inputs: int
    hidden: int
    rows: int  # that it was trained on

    @property
    def weights(self) -> int:
        """Each hidden unit has its inputs, a bias and an output weight, and the output has a bias."""
        return (self.inputs + 2) * self.hidden + 1


@dataclass(frozen=True, kw_only=True)
class Recipe:
    sizes: list[int]  # of the hidden layer
    repeats: int = 1
    parameters: dict[str, Any]  # of `NetworkRegressor`

    def overridden(self, settings: NetworkFit) -> "Recipe":
        """With what the user asked for in place of the paper's choices."""
        recipe = Recipe(
            sizes=_parse_sizes(settings.hidden) or self.sizes,
            repeats=settings.repeats or self.repeats,
            parameters=self.parameters | _parse_parameters(settings.network),
        )
        recipe._rehearse()
        return recipe

    def _rehearse(self) -> None:
        """Train briefly on three rows, so that a slip in the parameters shows before the work starts."""
        counts = {name: self.parameters.get(name, 1) for name in ("max_epochs", "generations", "restarts")}
        brief = {name: min(count, 1) for name, count in counts.items() if isinstance(count, int)}
        try:
            self.changed(**brief).train(np.eye(3), np.arange(3.0), hidden=1, seed=0)
        except (TypeError, ValueError) as error:
            raise DataError(say("{@network}: {reason}", reason=str(error))) from error

    def changed(self, **parameters: Any) -> "Recipe":
        return replace(self, parameters=self.parameters | parameters)

    def train(self, X: np.ndarray, y: np.ndarray, hidden: int, seed: Any, groups: np.ndarray | None = None) -> Any:
        from ..learners.network import NetworkRegressor
        from ..learners.network_training import FewRowsWarning

        # Jobs tell the user in their own words. A filter set for one call would race between threads.
        warnings.filterwarnings("ignore", category=FewRowsWarning, module=re.escape(__name__))
        state = int(np.random.SeedSequence(seed).generate_state(1)[0])
        return NetworkRegressor(hidden, **{**self.parameters, "random_state": state}).fit(X, y, groups=groups)

    def search(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int) -> Search:
        """Train every size `repeats` times on the inputs as they stand, and keep the best network.

        Where there are sizes to choose from, the one with the lowest mean validation error wins.
        """
        coding = Coding.plain(X)
        Z = coding.apply(X)

        def train(task: tuple[int, int]) -> Any:
            size, repeat = task
            return self.train(Z, y, size, [seed, size, repeat], groups)

        tasks = list(product(self.sizes, range(self.repeats)))
        fits = parallel_map(train, tasks)
        runs = pd.DataFrame([accuracy(y, fit.network_.predict(Z)) for fit in fits])
        runs["hidden"] = [size for size, _ in tasks]
        runs["watched"] = [_watched_error(fit.history_) for fit in fits]
        table = runs.groupby("hidden").agg(
            mean_r2=("r2", "mean"), mean_rmse=("rmse", "mean"), validation_rmse=("watched", "mean")
        )
        size = table.validation_rmse.idxmin()
        # The repeats held back different rows, so they are ranked on all of them.
        best = fits[runs.rmse[runs.hidden == size].idxmin()]
        return Search(Coded(coding, best.network_), table.assign(chosen=table.index == size).reset_index())


def _watched_error(history: np.ndarray) -> float:
    """The lowest RMSE on the validation rows or, if there were none, on the training rows."""
    if not len(history):
        return 0.0
    training, validation = history.T[:2]
    return float(np.sqrt((validation if np.isfinite(validation[0]) else training).min()))


def _parse_sizes(given: Any) -> list[int]:
    sizes: set[int] = set()
    for part in split_names(given):
        ends = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]) <= LARGEST_NETWORK:
            message = "{@hidden} takes a number or a range such as 2-11, up to {most}; not {value!r}."
            raise DataError(say(message, most=LARGEST_NETWORK, value=part))
        sizes.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return sorted(sizes)


def _parse_parameters(given: Any) -> dict[str, Any]:
    from ..learners.network import NetworkRegressor

    known = sorted(set(NetworkRegressor().get_params()) - {"hidden", "random_state", "monotone"})
    pairs = split_pairs(given)
    return {one_of(name.replace("-", "_"), known, "network"): _value(value) for name, value in pairs.items()}


def _value(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    if ":" in text:
        return tuple(_value(part) for part in text.split(":"))
    if re.fullmatch(r"-?[\d.]+(e-?\d+)?", text) and text.count(".") < 2 and text.strip("-."):
        return int(text) if text.isdigit() else float(text)
    return {"true": True, "false": False}.get(text.lower(), text.strip())
