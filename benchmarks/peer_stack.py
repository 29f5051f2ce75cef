"""The peer for `sylvametry yield`: scikit-learn cross-validates and stacks the same kinds of model.

python peer_stack.py TABLE TARGET NUMBERS CLASSES. Each candidate is fitted once per fold and once to all
rows, on all cores. It makes no intervals, explanations or report.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import BaggingRegressor, ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table, numbers, classes = pd.read_csv(sys.argv[1]), sys.argv[3].split(","), sys.argv[4].split(",")
    y, folds, ridges = table[sys.argv[2]], KFold(5, shuffle=True, random_state=0), np.logspace(-3, 3, 13)

    def coded(model, numeric=None):
        dummies = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        coding = make_column_transformer((numeric or StandardScaler(), numbers), (dummies, classes))
        return TransformedTargetRegressor(make_pipeline(coding, model), transformer=StandardScaler())

    members = [
        coded(RidgeCV(ridges)),
        coded(RidgeCV(ridges), SplineTransformer()),
        coded(GaussianProcessRegressor(kernels.Matern() + kernels.WhiteKernel())),
        coded(BaggingRegressor(MLPRegressor(hidden_layer_sizes=(4,), activation="tanh", solver="lbfgs", alpha=1), 6)),
        coded(HistGradientBoostingRegressor(learning_rate=0.03, max_iter=200, max_leaf_nodes=8)),
        coded(ExtraTreesRegressor(min_samples_leaf=3, max_features=0.6)),
    ]
    held = np.column_stack([cross_val_predict(member, table, y, cv=folds, n_jobs=-1) for member in members])
    stack = LinearRegression(positive=True)
    print("RMSE", np.sqrt(np.mean((cross_val_predict(stack, held, y, cv=folds) - y) ** 2)))
    stack.fit(held, y).predict(np.column_stack([member.fit(table, y).predict(table) for member in members]))
