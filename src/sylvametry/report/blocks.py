"""The parts that a report is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from ..export.equation import plain_text
from ..export.forms import trace_network
from ..export.program import Program
from ..learners.forms import Network
from ..text import Text, say
from .charts import Chart
from .names import named

EQUATION_DIGITS = 8  # significant, in each weight of a printed network


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A result in sentences."""

    answer: list[Text]
    validation: list[Text] = field(default_factory=list)  # how the answer's errors were measured
    warnings: list[Text] = field(default_factory=list)


@dataclass
class Section:
    title: Text
    blocks: list[Any]  # sentences, and the classes below

    def of(self, target: str) -> "Section":
        """The same, where a report has one for each target: its title and its figures' names say which."""
        blocks = [
            replace(block, charts={f"{name}_{target}": chart for name, chart in block.charts.items()})
            if isinstance(block, Figures)
            else block
            for block in self.blocks
        ]
        return Section(say("{name}: {text}", name=named(target), text=self.title), blocks)


@dataclass
class Figures:
    kind: ClassVar[str] = "figures"
    charts: Mapping[str, Chart]  # by their names in `Result.figures`
    wide: bool = False


@dataclass
class Code:
    kind: ClassVar[str] = "code"
    text: str


def network_equation(network: Network, inputs: list[str], output: str) -> Code:
    """A network in the data's own units, with its scaling multiplied in."""
    program = Program()
    program.output(output, trace_network(program, network, [program.number(name, "", 0) for name in inputs]))
    return Code(plain_text(program, digits=EQUATION_DIGITS))
