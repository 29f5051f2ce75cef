"""A user's own table of each class's mean yield, from which the paper's class coefficients are made."""

from ...fieldbook.book import open_fieldbook
from ...fieldbook.vocabulary import class_code, header
from ...modelling.inputs import Input
from ...tables.table import Source
from ...tables.words import label
from ...text import DataError, say

ClassMeans = dict[int, dict[float, float]]  # by the input's column, and then by the class's code
COLUMNS = ("factor", "class", "mean")


def read_class_means(source: Source | None, factors: dict[int, Input]) -> ClassMeans:
    """`factors` are the class inputs, by their column."""
    if source is None:
        return {}
    table = open_fieldbook(source, wanted=COLUMNS)
    factor_column, class_column, mean_column = (table.column(name, "class_means") for name in COLUMNS)
    rows = zip(table[factor_column].labels, table[class_column].labels, table.numbers(mean_column), strict=True)
    columns = {header(each.name).stem: column for column, each in factors.items()}
    means: ClassMeans = {}
    for name, text, mean in rows:
        column = columns.get(header(str(name)).stem)
        if column is None or not mean >= 0:
            message = "{@class_means}: {name!r} must be a class input, with means of zero or more."
            raise DataError(say(message, name=name))
        of_factor = means.setdefault(column, {})
        # A class that the plots lack may still be the poorest, which sets the divisor. It gets a code below zero.
        spare_code = -1 - len(of_factor)
        code = _code(factors[column], str(text))
        of_factor[float(spare_code if code is None else code)] = mean
    return means


def _code(factor: Input, text: str) -> int | None:
    """A class's place among the factor's own. An aspect or a slope position may be given in any of its words."""
    role = factor.role
    standard = class_code(role, text) if role in ("aspect", "slope_position") else None
    name = str(standard or label(text))
    return factor.classes.index(name) if name in factor.classes else None
