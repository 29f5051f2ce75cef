"""Every job, in the order that the command line and the page show them."""

from . import growth, height, inventory, site, stand_yield, stem, volume, wood

JOBS = {each.JOB.name: each.JOB for each in (height, site, stand_yield, growth, volume, wood, stem, inventory)}
