"""Tree heights from diameters."""

from ...text import say
from ..common.job import PLOT_FEEDS, Job
from .settings import HeightSettings

JOB = Job(
    name="height",
    package=__name__,
    title=say("Tree heights"),
    purpose="Fill missing tree heights, and sum the trees to plots.",
    table=say("One row per tree, with diameters and some heights. The other heights are filled in."),
    settings=HeightSettings,
    model_module=".model",
    main_tables={"predictions.csv": say("Tree list"), "plots.csv": say("Plot list")},
    feeds=PLOT_FEEDS,
)
