"""Set up a private environment in .venv, then run the demo or the tests in it.

python run.py demo [ARGUMENTS]     any sylvametry command works in place of `demo`
python run.py test [ARGUMENTS]     the arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> None:
    stamp, wanted = HOME / f"installed-{extra or 'base'}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing sylvametry into {HOME} ...", flush=True)
    if not PYTHON.exists():
        venv.create(HOME, with_pip=True)
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "-e", f".[{extra}]" if extra else "."], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("sylvametry needs Python 3.11 or later.")
    command, *rest = sys.argv[1:] or ["--help"]
    if command == "test":
        install("test")
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", "--dist", "loadgroup", *rest], cwd=ROOT)
    install("app" if command == "app" else "")
    return subprocess.call([PYTHON, "-m", "sylvametry", command, *rest])


if __name__ == "__main__":
    sys.exit(main())
