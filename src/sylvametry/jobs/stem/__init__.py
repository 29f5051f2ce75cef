"""Equations for a stem's volume or mass, from felled or scanned trees."""

from ...text import say
from ..common.job import Feed, Job
from .settings import StemSettings

JOB = Job(
    name="stem",
    package=__name__,
    title=say("Stem equations"),
    purpose="Fit equations of volume or mass to felled or scanned trees, and make a volume table.",
    table=say("One row per felled tree, with its volume or mass; or one per diameter measured along it."),
    settings=StemSettings,
    model_module="..equations.model",
    main_tables={"volume_table.csv": say("Volume table"), "equations.csv": say("Equations")},
    feeds=tuple(Feed("model.json", job, "equations") for job in ("inventory", "height")),
)
