"""Simulated wood samples, with the wood paper's 18 inputs and 7 outputs in the ranges of its table 1."""

import numpy as np
import pandas as pd

# Lowest and highest value, then how strongly each follows maturity and the tree's own character.
ANATOMY = {
    "microfibril_angle_deg": (6.48, 36.11, -0.9, 0.0),
    "cell_wall_proportion": (34.49, 50.97, 0.3, 0.7),
    "ray_proportion": (5.40, 13.33, -0.3, 0.1),
    "earlywood_length_um": (1446, 4768, 0.9, 0.0),
    "latewood_length_um": (1312, 4889, 0.9, 0.1),
    "earlywood_width_um": (31.99, 72.67, 0.6, -0.4),
    "latewood_width_um": (21.63, 51.70, 0.5, -0.3),
    "earlywood_tangential_wall_um": (4.84, 7.18, 0.3, 0.4),
    "latewood_tangential_wall_um": (6.28, 14.23, 0.5, 0.5),
    "earlywood_radial_wall_um": (4.33, 6.84, 0.3, 0.4),
    "latewood_radial_wall_um": (7.05, 16.16, 0.5, 0.5),
    "earlywood_diameter_um": (24.98, 50.89, 0.6, -0.3),
    "latewood_diameter_um": (25.02, 45.72, 0.4, -0.3),
    "earlywood_wall_to_lumen": (0.1235, 0.3021, -0.3, 0.6),
    "latewood_wall_to_lumen": (0.2017, 0.7268, 0.2, 0.6),
    "earlywood_lumen_to_diameter": (0.7691, 0.8901, 0.3, -0.6),
    "latewood_lumen_to_diameter": (0.5806, 0.8322, -0.2, -0.6),
}
KEY_VARIABLES = (
    "microfibril_angle_deg",
    "cell_wall_proportion",
    "latewood_length_um",
    "latewood_tangential_wall_um",
)
# Lowest and highest value, then the true weight of each key variable.
PROPERTIES = {
    "basic_density_g_cm3": (0.2273, 0.3826, 0.0, 0.7, 0.0, 0.3),
    "radial_shrinkage_pct": (1.336, 6.013, -0.5, 0.5, 0.0, 0.0),
    "axial_shrinkage_pct": (0.0362, 0.5590, 0.9, 0.0, 0.0, 0.0),
    "tangential_shrinkage_pct": (4.2105, 10.285, -0.6, 0.0, 0.0, 0.4),
    "compression_strength_mpa": (21.8, 50.4, -0.3, 0.7, 0.0, 0.0),
    "moe_mpa": (4228, 14818, -0.5, 0.3, 0.2, 0.2),
    "mor_mpa": (35.1, 105.1, -0.4, 0.5, 0.0, 0.2),
}


def samples(trees: int = 20, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    counts = rng.integers(5, 11, trees)
    tree = np.repeat(np.arange(trees), counts)
    position = np.concatenate([np.arange(count) + 1 for count in counts])
    maturity = 1.2 - 3.5 * np.exp(-(position - 1) / 2.2)
    character = rng.normal(size=trees)[tree]
    scores = {
        name: a * maturity + b * character + rng.normal(0, 0.55, len(tree)) for name, (_, _, a, b) in ANATOMY.items()
    }
    for name, (_, _, *weights) in PROPERTIES.items():
        scores[name] = np.dot(weights, [scores[key] for key in KEY_VARIABLES]) + rng.normal(0, 0.25, len(tree))
    table = pd.DataFrame({"tree": tree + 1, "radial_position": position})
    for name, (low, high, *_) in (ANATOMY | PROPERTIES).items():
        table[name] = (low + (high - low) / (1 + np.exp(-1.1 * scores[name]))).round(4)
    table.insert(5, "tracheid_proportion", (100 - table.ray_proportion).round(4))
    return table
