"""The page's fixed words, by the names that its templates use."""

from ..text import say

WORDS = {
    "private": say("Runs on this computer. Your data never leave it."),
    "choose_job": say("Choose a job"),
    "give_data": say("Give it data, and check the settings"),
    "example": say("Load a simulated example"),
    "more": say("More settings"),
    "set": say("set"),
    "browse": say("Browse"),
    "drop": say("or drop a file here"),
    "drop_more": say("or drop files to add"),
    "remove": say("Remove"),
    "files": say("files"),
    "layer_name": say("Layer's name"),
    "automatic": say("automatic"),
    "add": say("add…"),
    "none": say("none"),
    "live": say("live"),
    "dead": say("dead"),
    "codes": say("Which of these mean that a tree is live, and which that it is dead?"),
    "restore": say("Use them with this table"),
    "replaced": say("is not used while a value is given"),
    "apply": say("Apply"),
    "columns_for_inputs": say("Columns for the model's inputs"),
    "run": say("Run"),
    "cancel": say("Cancel"),
    "uploading": say("Uploading…"),
    "upload_failed": say("A file could not be uploaded, so nothing was run. Choose it again."),
    "reading": say("Reading"),
    "table": say("Data"),
    "results": say("Results"),
    "trial": say("Try one"),
    "unit": say("Unit"),
    "no_table": say("Drop a table on the left, or load a simulated example."),
    "no_rasters": say("Choose a model and its rasters, then run."),
    "match_layers": say(
        "Each of the model's inputs needs a layer or one value. To match a raster with an input, give it that name on "
        "the left."
    ),
    "input": say("Input"),
    "layer": say("Layer"),
    "one_value": say("Or one value everywhere"),
    "missing": say("missing"),
    "no_results": say("Run a job, and its report will be here."),
    "stale": say(
        "These results are from earlier data or settings. Run again to bring them up to date. They came from:"
    ),
    "download": say("Download:"),
    "workbook": say("Workbook"),
    "all_results": say("All results"),
    "use_in": say("Use in:"),
    "export_model": say("Export the model as a formula"),
    "report": say("Report"),
    "for_example": say("such as"),
    "no_model": say("Run a job or choose a saved model, then try it on one tree or plot here."),
    "try": say("Change a value, and the prediction follows."),
    "optional": say("optional"),
    "command": say("The same on the command line, in the folder that holds the files:"),
    "lost": say(
        "sylvametry does not answer. If it still runs, your work is safe, and the page will go on by itself. If it was "
        "stopped, start it again."
    ),
    "restarted": say("sylvametry was started anew, so the earlier files and results are gone."),
}
