"""An inventory's totals, with their errors."""

from ...text import say
from ..common.job import PLOT_FEEDS, Job
from .settings import InventorySettings

JOB = Job(
    name="inventory",
    package=__name__,
    title=say("Inventory"),
    purpose="Total a tree list or a table of plots, with errors, stand tables and the plots needed.",
    table=say("One row per tree, or one per plot with its values. You get totals with their errors."),
    settings=InventorySettings,
    always_writes=("estimates.csv", "plots.csv", "sample_size.csv", "results.xlsx", "report.html"),
    main_tables={
        "estimates.csv": say("Estimates"),
        "stand_table.csv": say("Stand table"),
        "change.csv": say("Change"),
        "plots.csv": say("Plot list"),
    },
    feeds=PLOT_FEEDS,
)
