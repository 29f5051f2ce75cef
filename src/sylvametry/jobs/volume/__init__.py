"""Stock volume from plots and imagery."""

from ...text import say
from ..common.job import Job
from .settings import VolumeSettings

JOB = Job(
    name="volume",
    package=__name__,
    title=say("Stock volume"),
    purpose="Model stock volume from imagery, map it, and total it with its error.",
    table=say("One row per plot, with its volume and coordinates. Add imagery to get a map and a total."),
    settings=VolumeSettings,
    main_tables={"totals.csv": say("Totals"), "predictions.csv": say("Predictions")},
)
