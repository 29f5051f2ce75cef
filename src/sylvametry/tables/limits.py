"""The sizes past which input is refused. docs/files.md states them for users."""

from ..text import DataError, Text, say

FILE_BYTES = 2_000_000_000
ROWS = 20_000_000
COLUMNS = 2_000
CELLS = 400_000_000
SHEET_CELLS = 50_000_000
INPUTS = 300
CLASSES = 1_000
SPECIES = 10_000
MODEL_BYTES = 1_000_000_000
# Tables of measurements shrink about tenfold. Past this ratio and size, an archive is not one.
PACKING_RATIO = 200
PACKING_FLOOR = 50_000_000


def within(count: int, limit: int, what: Text) -> None:
    if count > limit:
        message = "Too many {what}: {count:,}, where the limit is {limit:,}."
        raise DataError(say(message, what=what, count=count, limit=limit))


def unpacked_within(size: int, packed: int) -> None:
    within(size, min(FILE_BYTES, max(PACKING_FLOOR, PACKING_RATIO * packed)), say("bytes once unpacked"))
