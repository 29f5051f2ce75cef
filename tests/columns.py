"""A check that each column of a result's tables holds one kind of value."""

import pandas as pd


def mixed_columns(result):
    """The columns that hold numbers as objects, or that would be part numbers and part words in a file."""
    tables = {"scores": result.scores, "held_out": result.held_out, **result.tables}
    return [f"{name}.{column}" for name, table in tables.items() for column in table if _is_mixed(table[column])]


def _is_mixed(column):
    if column.dtype.kind in "iufb":
        return False
    cells = [cell for cell in column.dropna() if cell != ""]
    if not all(isinstance(cell, str) for cell in cells):
        return True
    return pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").notna().nunique() > 1
