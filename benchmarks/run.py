"""Time everything, and print Markdown tables.

python benchmarks/run.py [engine] [grnn] [real] [inventory] [scene] [start] [interfaces[=job,job]] [detectors]
"""

import sys
import tempfile
from pathlib import Path

import detectors
import interfaces
from against_peers import BENCHMARKS
from timing import heading, row

if __name__ == "__main__":
    wanted = sys.argv[1:] or [*BENCHMARKS, "interfaces", "detectors"]
    jobs = [job for name in wanted for job in name.partition("=")[2].split(",") if job]
    wanted = [name.partition("=")[0] for name in wanted]
    with tempfile.TemporaryDirectory() as scratch:
        heading("Benchmark", "sylvametry", "Peer", "Times faster")
        for name in [name for name in wanted if name not in ("interfaces", "detectors")]:
            for what, ours, peer in BENCHMARKS[name](Path(scratch)):
                row(what, ours, peer or "", f"{peer.seconds / ours.seconds:.3g}" if peer else "")
        if "interfaces" in wanted:
            interfaces.run(Path(scratch), jobs)
        if "detectors" in wanted:
            detectors.run()
