"""The commands and their arguments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from .. import __version__
from ..jobs.common.job import Job
from ..jobs.common.settings import Predict
from ..jobs.registry import JOBS
from ..settings.imagery import Map
from ..settings.tables import Reading
from ..text import listed, say
from .flags import Flat, flags, settings_from

app = App(
    name="sylvametry",
    help="Inventories, stem equations, heights, site, yield, volume maps and wood properties, with honest errors.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)
PredictFlags = flags(Predict)
MapFlags = flags(Map)


@Flat
@dataclass(kw_only=True)
class Output:
    """
    Parameters
    ----------
    out : Path
        Folder for the results.
    language : str
        Language of the report and of the messages.
    xlsx : bool
        Also write each table as an Excel workbook.
    """

    out: Path = Path("out")
    language: Literal["en", "zh"] = "en"
    xlsx: bool = False


@app.command(sort_key=(0,))
def demo(*, out: Path = Path("demo"), language: Literal["en", "zh"] = "en") -> None:
    """Simulate a forest with known truth, and run every job on it.

    Parameters
    ----------
    out : Path
        Folder for the simulated tables and their results.
    language : str
        Language of the reports and of the messages.
    """
    from ..demo.run import run_demo
    from .terminal import progress, tell

    with progress(language):
        lines = run_demo(out, language)
    tell(lines, language)


def add_job(job: Job, place: int) -> None:
    def command(
        table: Annotated[Path, Parameter(help=str(job.table))],
        /,
        *,
        settings: flags(job.settings) = None,  # type: ignore[valid-type]
        output: Output | None = None,
    ) -> None:
        run_job(job, table, settings_from(settings, job.settings), output or Output())

    app.command(command, name=job.name, help=job.purpose, sort_key=(1, place))


def run_job(job: Job, table: Path, settings: Reading, output: Output) -> None:
    from ..jobs.running import check_out, run
    from .terminal import progress, tell, tell_reading

    check_out(job, table, output.out)
    with progress(output.language):
        result = run(job, table, settings)
        written = result.save(output.out, language=output.language, xlsx=output.xlsx)
    tell_reading(result.book, output.language)
    summary = result.summary()
    files = listed([path.name for path in written], len(written))
    wrote = say("Wrote to {folder}: {files}.", folder=str(output.out), files=files)
    tell([*summary.validation, "", *summary.answer, *result.warnings, "", wrote], output.language)


for place, job in enumerate(JOBS.values()):
    add_job(job, place)


@app.command(sort_key=(2,))
def predict(
    model: Path,
    table: Path,
    /,
    *,
    out: Path = Path("predictions.csv"),
    language: Literal["en", "zh"] = "en",
    settings: PredictFlags = None,  # type: ignore[valid-type]
) -> None:
    """Apply a saved model to a new table.

    Parameters
    ----------
    model : Path
        A model.json, or the folder that holds it.
    table : Path
        Table with the columns that the model reads.
    out : Path
        File to write, ending in .csv or .xlsx.
    language : str
        Language of the notes and of the messages.
    """
    from ..jobs.running import predict_file
    from .terminal import progress, tell, tell_reading

    with progress(language):
        rows = predict_file(model, table, out, settings_from(settings, Predict), language)
    tell_reading(rows.book, language)
    tell([say("Wrote {path}.", path=str(out))], language)


@app.command(name="map", sort_key=(3,))
def map_rasters(
    model: Path,
    /,
    *,
    out: Path = Path("map"),
    settings: MapFlags = None,  # type: ignore[valid-type]
) -> None:
    """Map a saved volume, yield or site model over rasters.

    Parameters
    ----------
    model : Path
        A model.json, or the folder that holds it.
    out : Path
        Folder for the map, its totals and its report.
    """
    from ..jobs.map_model import map_model
    from .terminal import progress, tell

    given = settings_from(settings, Map)
    with progress(given.language):
        mapped = map_model(model, out, given)
    summary = mapped.summary()
    tell([*mapped.remarks, *summary.answer, *summary.warnings, say("Wrote {path}.", path=str(out))], given.language)


@app.command(sort_key=(4,))
def export(
    model: Path,
    /,
    *,
    format: Literal["equation", "latex", "xlsx", "python", "r", "onnx"],
    out: Path,
    plot: str | None = None,
    language: Literal["en", "zh"] = "en",
) -> None:
    """Write a saved model as an equation, a workbook, stand-alone code or ONNX.

    Parameters
    ----------
    model : Path
        A model.json, or the folder that holds it.
    format : str
        What to write. An equation comes as plain text and as LaTeX.
    out : Path
        File to write.
    plot : str
        For a height model: the known plot whose calibrated curves are wanted.
    language : str
        Language of the file's own words, and of the messages.
    """
    from ..jobs.running import export_file
    from .terminal import progress, tell

    with progress(language):
        about = export_file(model, format, out, plot, language)
    tell([*about, say("Wrote {path}.", path=str(out))], language)


@app.command(name="app", sort_key=(5,))
def page(*, port: int = 0, browser: Annotated[bool, Parameter(negative="--no-browser")] = True) -> None:
    """Open a local page that runs every job without programming.

    Parameters
    ----------
    port : int
        Port on this machine. Default: any free one.
    browser : bool
        Open the page in the browser.
    """
    from ..app import serve

    serve(port, browser)
