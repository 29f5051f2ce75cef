"""Pure forestry on numbers, arrays and Series. Each function gives its units and its source."""

from . import growth_curves, height_curves, plots, remeasurements, site_curves, site_networks

__all__ = ["growth_curves", "height_curves", "plots", "remeasurements", "site_curves", "site_networks"]
