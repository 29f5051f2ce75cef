"""Site index from dominant height, age and site factors."""

from ...text import say
from ..common.job import Job
from .settings import SiteSettings

JOB = Job(
    name="site",
    package=__name__,
    title=say("Site index"),
    purpose="Rate each plot's site index, and bare land from its site factors.",
    table=say("One row per plot and visit, with age, dominant height and any site factors."),
    settings=SiteSettings,
    model_module=".model",
    main_tables={"predictions.csv": say("Plot list"), "site_table.csv": say("Site-index table")},
)
