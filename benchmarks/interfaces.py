"""Every job on a small and a large simulated input, through Python, the command line and the page."""

import shutil
import subprocess

import numpy as np
from timing import SYLVAMETRY, call, heading, process, row

import sylvametry
from sylvametry.demo import forest, landscape, permanent, stems, wood
from sylvametry.demo.estate import EQUATIONS, Estate

TITLES = {
    "height": "Tree heights",
    "site": "Site index",
    "yield": "Stand yield",
    "volume": "Stock volume",
    "wood": "Wood properties",
    "stem": "Stem equations",
    "growth": "Growth",
    "inventory": "Inventory",
}


def cases(folder):
    """Job, table file and other files. The seeds are used nowhere else."""
    standing = stems.with_volumes(Estate.simulate(seed=40))
    tables = [
        ("height", forest.trees(30, seed=31)),
        ("height", forest.trees(12_500, seed=32)),
        ("site", forest.stands(80, seed=33)),
        ("site", forest.stands(10_000, seed=34)),
        ("yield", forest.stands(80, seed=35)),
        ("yield", forest.stands(1_000_000, seed=36)),
        ("wood", wood.samples(20, seed=37)),
        ("wood", wood.samples(400, seed=38).iloc[:, :-5]),
        ("stem", stems.felled(standing, 12, 5, np.random.default_rng(40))),
        ("stem", stems.felled(standing, 500, 60, np.random.default_rng(40))),
        ("growth", permanent.visits(40, 3, seed=42)),
        ("growth", permanent.visits(30_000, 3, seed=43)),
        ("yield", permanent.visits(30_000, 3, seed=43)),
    ]
    for number, (job, table) in enumerate(tables):
        table.to_csv(path := folder / f"{job}{number}.csv", index=False)
        yield job, f"{len(table):,} rows", path, {}
    EQUATIONS.to_csv(folder / "equations.csv", index=False)
    for plots in (40, 32_000):
        estate = Estate.simulate(plots, seed=41)
        trees = estate.cruise(estate.plots, 4, np.random.default_rng(41))
        trees.to_csv(path := folder / f"cruise{plots}.csv", index=False)
        yield "inventory", f"{len(trees):,} rows", path, {"equations": folder / "equations.csv"}
    for side, plots in ((300, 100), (3000, 1000)):
        landscape.write_landscape(land := folder / f"land{side}", side, plots, seed=39)
        yield (
            "volume",
            f"{plots:,} plots, {side:,}² pixels",
            land / "simulated_volume.csv",
            {"scene": land / "scene", "dem": land / "dem.tif"},
        )


def on_page(browser, address, job, path, files):
    """From the click on Run to the report."""
    page = browser.new_page()
    page.set_default_timeout(600_000)
    page.goto(f"{address}?lang=en")
    page.wait_for_selector("#preview .empty")
    page.locator("#task label", has_text=TITLES[job]).click()
    for name, given in files.items():
        page.set_input_files(f"#{job}_{name}", list(given.iterdir()) if given.is_dir() else given)
        page.wait_for_selector(f"#command:has-text('--{name}')")
    page.set_input_files("#table", path)
    page.wait_for_selector(".role")
    cost, _ = call(lambda: (page.click("#run"), page.frame_locator("iframe").locator(".answer").wait_for()), 1)
    page.close()
    return cost


def time_case(job, path, files, out):
    has_model = job != "inventory"
    fit, result = call(lambda: getattr(sylvametry, f"fit_{job}" if has_model else job)(path, **files), 1)
    ahead = {"years": 10} if job == "growth" else {}
    predict = call(lambda: result.model.predict(result.predictions.iloc[:100_000], **ahead), 1)[0] if has_model else ""
    report, text = call(result.report, 1)
    save, _ = call(lambda: result.save(out), 1)
    load = call(lambda: sylvametry.load(out))[0] if has_model else ""
    flags = [word for name, value in files.items() for word in (f"--{name}", value)]
    command = process(*SYLVAMETRY, job, path, *flags, "--out", out)
    return fit, predict, f"{report}, {len(text) / 1e6:.1f} MB", save, load, command


def run(folder, jobs):
    from playwright.sync_api import sync_playwright

    heading("Job", "Input", "Fit", "Predict", "Report", "Save", "Load", "Command", "Page")
    with (
        subprocess.Popen([*SYLVAMETRY, "app", "--no-browser"], stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            address, chromium = server.stdout.readline().split()[3], shutil.which("chromium")
            browser = chromium and playwright.chromium.launch(executable_path=chromium)
            for job, size, path, files in cases(folder):
                if jobs and job not in jobs:
                    continue
                costs = time_case(job, path, files, folder / "out")
                row(job, size, *costs, on_page(browser, address, job, path, files) if browser else "no Chromium")
        finally:
            server.terminate()
