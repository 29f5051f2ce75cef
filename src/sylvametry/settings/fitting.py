"""How candidates are fitted and compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from ..text import Setting, say
from .declaration import Kind, Pairs, refuse_unless, setting
from .methods import method_name
from .tables import Grouping

# The names of `learners.members.MEMBERS`, which `--help` must list without loading them.
MEMBER_NAMES = ("regression", "splines", "rbf", "networks", "boosted-trees", "extra-trees")


def methods(*others: str) -> Any:
    """Declare a job's `method`: the default, its paper's recipe, and the `others`."""
    named = {"auto": say("Best (recommended)"), "paper": say("The paper's recipe")}
    choices = named | {name: method_name(name) for name in others if name not in named}
    return setting(say("Method"), "The candidate that is delivered.", default="auto", choices=choices)


@dataclass(frozen=True, kw_only=True)
class Fit(Grouping):
    method: str = methods()
    seed: int = setting(say("Seed"), "Seed of every random choice.", default=0, least=0)
    folds: int | None = setting(
        say("Folds"),
        "Folds of the validation. Default: 5, or for a paper its own share of test plots.",
        hint="5",
        least=2,
    )
    candidates: Annotated[Mapping[str, Any] | None, Kind.OBJECT] = setting(
        None, "scikit-learn regressors or pipelines to add to the comparison, by name."
    )

    def __post_init__(self) -> None:
        if isinstance(self.method, str):  # as an author's name is written: Chapman Richards, Näslund
            spelled = self.method.strip().lower().replace("_", "-").replace(" ", "-").replace("ä", "a")
            object.__setattr__(self, "method", spelled)
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class NetworkFit(Fit):
    """For a job whose paper trains a network."""

    hidden: str | int | Sequence[int] | None = setting(
        say("Hidden units"),
        "Hidden units of the paper's network: one number, or a range to search such as 2-11.",
        hint="2-11",
    )
    repeats: int | None = setting(say("Repeats"), "Times that each of the paper's networks is trained.", least=1)
    network: Pairs = setting(
        say("Other network settings"),
        "Other settings of the paper's network, such as max_epochs=500,goal=0.01,scale=0.1:0.9.",
        hint="max_epochs=500",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_unless(self.method == "paper", self, ["hidden", "repeats", "network"], Setting("method", "paper"))
