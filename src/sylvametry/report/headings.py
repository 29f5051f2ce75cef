"""How the columns of result tables are headed in a report."""

from ..text import say

HEADINGS = {
    "bias": say("Bias"),
    "candidate": say("Model"),
    "equation": say("Equation"),
    "fit_mae": say("MAE, fitting"),
    "fit_r2": say("R², fitting"),
    "fit_rmse": say("RMSE, fitting"),
    "group": say("Group"),
    "heights": say("Heights"),
    "heights_per_plot": say("Heights per plot"),
    "hidden": say("Hidden units"),
    "mae": "MAE",
    "mean_r2": say("Mean R²"),
    "mean_rmse": say("Mean RMSE"),
    "note": say("Note"),
    "oaa": "OAA (%)",
    "r2": "R²",
    "relative_mae": say("Relative MAE"),
    "rmse": "RMSE",
    "rmse_se": say("± standard error"),
    "rows": say("Rows"),
    "share_distorted": say("Share distorted"),
    "species": say("Species"),
    "target": say("Target"),
    "test_mae": say("MAE, test"),
    "test_r2": say("R², test"),
    "test_rmse": say("RMSE, test"),
    "verdict": say("Against the delivered model"),
    "weight": say("Weight in the blend"),
}
