"""What `stem` replaces: the published forms by species and LightGBM on the form factor, on held-out stands."""

import sys

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from lightgbm import LGBMRegressor
from sklearn.model_selection import GroupKFold

TERMS = [
    "np.log(dbh_cm) + np.log(height_m)",
    "np.log(dbh_cm**2 * height_m)",
    "np.log(dbh_cm) + np.log(height_m) + np.log(height_m - 1.3) + dbh_cm",
]
trees = pd.read_csv(sys.argv[1])
cylinder = np.pi * (trees.dbh_cm / 200) ** 2 * trees.height_m
X = trees[["dbh_cm", "height_m"]].assign(ratio=trees.height_m / trees.dbh_cm, species=trees.species.astype("category"))
for train, test in [*GroupKFold(5).split(trees, groups=trees.stand), (trees.index, trees.index)]:
    for terms in TERMS:
        smf.ols(f"np.log(volume_m3) ~ species * ({terms})", trees.loc[train]).fit().predict(trees.loc[test])
    boosted = LGBMRegressor(n_estimators=300, verbose=-1).fit(X.loc[train], (trees.volume_m3 / cylinder)[train])
    boosted.predict(X.loc[test])
