"""Stand yield from age and site factors."""

from ...text import say
from ..common.job import Job
from .settings import YieldSettings

JOB = Job(
    name="yield",
    package=__name__,
    title=say("Stand yield"),
    purpose="Model stand yield from age and site factors, and make a yield table.",
    table=say("One row per plot, with its yield, age and site factors."),
    settings=YieldSettings,
    main_tables={"yield_table.csv": say("Yield table"), "predictions.csv": say("Predictions")},
)
