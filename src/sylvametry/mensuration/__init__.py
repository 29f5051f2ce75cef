"""Pure forestry on numbers, arrays and Series. Each function gives its units and its source."""

from . import (
    diameter_classes,
    growth_curves,
    height_curves,
    plots,
    remeasurements,
    sections,
    site_curves,
    site_networks,
)

__all__ = [
    "diameter_classes",
    "growth_curves",
    "height_curves",
    "plots",
    "remeasurements",
    "sections",
    "site_curves",
    "site_networks",
]
