"""One declaration of a job or a setting serves Python, the command line and the page."""

import inspect
import re
import subprocess
import sys
from dataclasses import dataclass

import pandas as pd
import pytest

import sylvametry
from sylvametry import DataError
from sylvametry.app.fields import TASKS, Task
from sylvametry.cli import commands
from sylvametry.jobs.common.job import Job
from sylvametry.jobs.common.result import Result
from sylvametry.jobs.common.rows import Rows
from sylvametry.jobs.registry import JOBS
from sylvametry.learners.members import MEMBERS
from sylvametry.report.blocks import Section, Summary
from sylvametry.report.listing import Listing
from sylvametry.settings.declaration import Column, declared, setting
from sylvametry.settings.fitting import MEMBER_NAMES
from sylvametry.settings.tables import Reading
from sylvametry.text import say

FITS = {name: getattr(sylvametry, f"fit_{name}") for name in JOBS if name != "inventory"}
FUNCTIONS = FITS | {"inventory": sylvametry.inventory}


@pytest.mark.parametrize("name", JOBS)
def test_every_front_end_has_every_setting(name, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    function = FUNCTIONS[name]
    keywords = set(inspect.signature(function).parameters) - {"table"}
    flags = {flag.replace("-", "_") for flag in re.findall(r"│ --([a-z-]+)", cli(name, "--help")[1])}
    assert keywords - flags <= {"candidates"}
    assert flags - keywords == {"out", "language", "xlsx"}
    assert keywords - set(TASKS[name].fields) <= {
        "candidates",
        "dbh_unit",
        "height_unit",
        "volume_equations",
    }
    assert [each for each in keywords if f"\n{each}" not in function.__doc__] == []
    assert not re.search("--[a-z]", function.__doc__)


@pytest.mark.parametrize("name", FITS)
def test_the_page_offers_the_methods_that_the_command_accepts(name, cli):
    offered = list(TASKS[name].fields["method"].choices)
    status, said = cli(name, "any.csv", "--method", "guess")
    assert status == 2
    assert said == f"--method cannot be 'guess'; choose from {', '.join(offered)}."


def test_the_members_that_are_listed_are_those_that_are_fitted():
    assert set(MEMBER_NAMES) == set(MEMBERS)


def test_help_loads_nothing_numerical():
    script = "import sys; from sylvametry.cli import run; run(['volume', '--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@dataclass(frozen=True, kw_only=True)
class SumSettings(Reading):
    column: Column = setting(say("Target"), "Column to add up.")
    times: int = setting(say("Repeats"), "Times to count it.", default=1, least=1)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SumResult(Result):
    job = Job(
        name="sum", package=__name__, title=say("Total"), purpose="Add up.", table=say("Table"), settings=SumSettings
    )

    sums: pd.DataFrame

    def summary(self):
        return Summary(answer=[say("It is {total:g}.", total=self.sums.total[0])])

    def sections(self):
        return [Section(say("Total"), [Listing(self.sums)])]


class SumSteps:
    def wanted(settings):
        return [settings.column]

    def fit(book, settings):
        total = settings.times * book.numbers(settings.column).sum()
        return SumResult(rows=Rows(book, {}), sums=pd.DataFrame({"total": [total]}))


def test_a_job_with_no_model_needs_only_its_declaration(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, f"{__name__}.fit", SumSteps)
    (tmp_path / "t.csv").write_text("plot,stems\n1,20\n2,22\n")
    job = SumResult.job
    commands.add_job(job, len(JOBS))
    try:
        status, said = cli("sum", tmp_path / "t.csv", "--column", "stems", "--times", "2", "--out", tmp_path / "out")
        refused = cli("sum", tmp_path / "t.csv", "--times", "0")
    finally:
        del commands.app["sum"]
    assert (status, "It is 84." in said) == (0, True)
    assert pd.read_csv(tmp_path / "out" / "sums.csv").total[0] == 84
    assert refused == (2, "--times must be at least 1, not 0.")
    assert list(Task.of(job.title, job.table, job.settings).fields)[:2] == ["column", "times"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"seed": "one"}, "`seed` must be a number"),
        ({"folds": 2.5}, "`folds` must be a whole number"),
        ({"folds": 1}, "`folds` must be at least 2"),
        ({"base_age": float("nan")}, "`base_age` must be at least"),
        ({"decimal": ";"}, "`decimal` cannot be ';'"),
        ({"hidden": 3}, "`hidden` needs method='paper'"),
        ({"age": ["age", "year"]}, "`age` takes one value"),
        ({"inputs": {"age": 1}}, "`inputs` takes no mapping"),
    ],
)
def test_a_bad_setting_is_named_as_a_keyword_before_the_table_is_read(given, said):
    with pytest.raises(DataError, match=said):
        sylvametry.fit_site("no such file.csv", **given)


def test_a_misspelled_keyword_gets_the_nearest():
    with pytest.raises(TypeError, match=r"fit_site\(\) has no setting 'baseage'. Did you mean 'base_age'\?"):
        sylvametry.fit_site("any.csv", baseage=30)


def test_any_collection_serves_as_a_list():
    given = JOBS["site"].settings(method="Paper", inputs=pd.Index(["age", "slope"]), hidden=range(2, 5))
    assert (given.method, given.inputs, given.hidden) == ("paper", ["age", "slope"], [2, 3, 4])


def test_every_setting_has_help_that_names_no_flag():
    for job in JOBS.values():
        assert [each.name for each in declared(job.settings) if "--" in each.help or not each.help] == []
