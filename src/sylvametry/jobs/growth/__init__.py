"""Carry measured stands, or stems, forward in time."""

from ...text import say
from ..common.job import Job
from .settings import GrowthSettings

JOB = Job(
    name="growth",
    package=__name__,
    title=say("Growth"),
    purpose="Learn growth from remeasured plots or stems, and project each from its latest visit.",
    table=say("One row per visit to a plot or a stem, with its age or its year."),
    settings=GrowthSettings,
    model_module=".model",
    main_tables={"predictions.csv": say("Predictions"), "paths.csv": say("Paths")},
)
