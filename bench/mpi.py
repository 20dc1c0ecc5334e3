#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Time sfit on 1, 2 and 3 MPI ranks of one thread each, on CoNLL-2000 chunking repeated.

Prints the table of docs/mpi.md. Run it on an idle machine: bench/mpi.py DATA-FOLDER
"""

import argparse
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEAK_FLAG = "--as-rank"


@dataclass(frozen=True)
class Run:
    ranks: int
    seconds: float  # of the whole command, the launcher included
    fitting: float
    communicating: float  # the ranks' mean, waiting included
    evaluations: int
    objective: float
    peak_megabytes: float  # of the largest rank


def as_rank(folder: Path, command: list[str]) -> int:
    """Run one rank, and leave its peak memory in the folder."""
    status = subprocess.run(command, check=False, close_fds=False).returncode  # MPI has a socket
    kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    (folder / f"peak-{os.getpid()}").write_text(str(kilobytes))
    return status


def write_experiment(data: Path, copies: int, folder: Path) -> Path:
    train = folder / "train.txt"
    train.write_bytes(((data / "train.txt").read_bytes().rstrip() + b"\n\n") * copies)
    config = {
        "data": {"format": "conll", "train": str(train), "test": str(data / "test.txt")},
        "features": {"templates": str(data / "template"), "combinations": "seen"},
        "structure": "chain",
        "objective": {"l2": 1},
        "threads": 1,
    }
    path = folder / "chunking.yaml"
    path.write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
    return path


def measure(options: argparse.Namespace, experiment: Path, ranks: int) -> Run:
    folder = Path(tempfile.mkdtemp(dir=experiment.parent))
    command = [options.mpiexec, "-n", str(ranks), sys.executable, __file__, PEAK_FLAG, str(folder)]
    command += [str(options.sfit), "run", str(experiment), "--quiet", "--output", str(folder)]
    command += [f"--set={setting}" for setting in options.set]
    began = time.perf_counter()
    subprocess.run(command, check=True)
    seconds = time.perf_counter() - began
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    if results["ranks"] != ranks:
        sys.exit(f"sfit ran on {results['ranks']} ranks, not {ranks}; check --mpiexec")
    return Run(
        ranks=ranks,
        seconds=seconds,
        fitting=results["fit"]["seconds"],
        communicating=results.get("communication_seconds", 0.0),
        evaluations=results["fit"]["evaluations"],
        objective=results["fit"]["objective"],
        peak_megabytes=max(int(peak.read_text()) for peak in folder.glob("peak-*")) * 1024 / 1e6,
    )


def row(run: Run, one: Run) -> str:
    cells = [
        str(run.ranks),
        f"{run.seconds:.1f} s",
        f"{one.seconds / run.seconds:.2f}",
        f"{run.seconds - run.communicating:.1f} s",
        f"{run.communicating:.1f} s",
        f"{run.seconds - run.fitting:.1f} s",
        str(run.evaluations),
        f"{run.peak_megabytes:.0f} MB ({run.peak_megabytes / one.peak_megabytes:.0%})",
    ]
    return "| " + " | ".join(cells) + " |"


def print_estimate(one: Run, two: Run) -> None:
    """Bound `fixed` in seconds = fixed + shared / ranks, from the runs on one rank and on two."""
    outside = two.seconds - two.fitting
    repeated = 2 * outside - (one.seconds - one.fitting)
    like_one = outside + two.fitting * one.evaluations / two.evaluations
    print()
    for counted, fixed in (
        ("the repeated reading and the exchanges", repeated + two.communicating),
        ("all that two ranks fail to halve", 2 * like_one - one.seconds),
    ):
        if not 0 < fixed < one.seconds:
            print(f"Counting {counted} gives no estimate; was the machine idle?")
            continue
        shared = one.seconds - fixed
        print(
            f"Counting {counted}: {fixed:.1f} s + {shared:.1f} s / ranks. "
            f"Half of the time is fixed at {math.ceil(shared / fixed)} ranks."
        )


def main() -> int:
    if sys.argv[1:2] == [PEAK_FLAG]:
        return as_rank(Path(sys.argv[2]), sys.argv[3:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds conll2000/{train.txt,test.txt,template}")
    parser.add_argument("--sfit", type=Path, default=ROOT / "build" / "sfit")
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--copies", type=int, default=10, help="of the training file (10)")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 3], help="besides 1 (2 3)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()

    print(
        "| Ranks | Whole command | Speed-up | Computing | Communicating | Outside the fit "
        "| Evaluations | Largest peak memory |\n" + "|---:" * 8 + "|"
    )
    runs: dict[int, Run] = {}
    with tempfile.TemporaryDirectory() as scratch:
        data = options.data.resolve() / "conll2000"
        experiment = write_experiment(data, options.copies, Path(scratch))
        for ranks in sorted({1, *options.ranks}):
            runs[ranks] = measure(options, experiment, ranks)
            print(row(runs[ranks], runs[1]), flush=True)
    if 2 in runs:
        print_estimate(runs[1], runs[2])
    cores = len(os.sched_getaffinity(0))
    if max(runs) > cores:
        print(f"With {cores} cores, the rows for more ranks than that measure memory alone.")
    gap = max(abs(run.objective / runs[1].objective - 1) for run in runs.values())
    print(f"The objectives differ by a relative {gap:.1e} at most.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
