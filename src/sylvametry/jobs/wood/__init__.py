"""Wood properties from anatomy."""

from ...text import say
from ..common.job import Job
from .settings import WoodSettings

JOB = Job(
    name="wood",
    package=__name__,
    title=say("Wood properties"),
    purpose="Predict wood properties from anatomy, and find the few variables worth measuring.",
    table=say("One row per sample, with its anatomy and the properties measured."),
    settings=WoodSettings,
    main_tables={"predictions.csv": say("Predictions")},
)
