# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the sfit program as a user would, and measures the whole process."""

import csv
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPEATS = 3
BASELINE_COMMIT = "d762eb30dc0ab19bbf685d9b59d56995fe122c17"  # version 0.1.0
Variables = dict[str, str] | None


@dataclass(frozen=True)
class Cost:
    seconds: float
    busy_seconds: float  # of all threads together
    megabytes: float


@dataclass(frozen=True)
class Run:
    cost: Cost
    folder: Path
    results: dict[str, Any]
    trace: list[dict[str, float]]

    @property
    def objective(self) -> float:
        return float(self.results["fit"]["objective"])

    @property
    def evaluation_seconds(self) -> float:
        """The optimizer's own work included; the start, with its page faults, left out."""
        first, last = self.trace[1], self.trace[-1]
        return (last["seconds"] - first["seconds"]) / (last["evaluations"] - first["evaluations"])


@dataclass(frozen=True)
class Program:
    path: Path
    scratch: Path

    def measure(
        self, arguments: list[str], variables: Variables = None, repeats: int = REPEATS
    ) -> Cost:
        """The median time, and the largest peak of memory."""
        environment = os.environ | (variables or {})
        peak = self.scratch / "peak"
        # A child of this large process would inherit its peak, so GNU time stands between.
        command = ["time", "--format=%M %U %S", f"--output={peak}", str(self.path), *arguments]
        times, peaks = [], []
        for _ in range(repeats):
            start = time.perf_counter()
            done = subprocess.run(
                command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            seconds = time.perf_counter() - start
            if done.returncode != 0:
                raise RuntimeError(done.stderr.decode())
            kilobytes, user, system = map(float, peak.read_text().split())
            times.append((seconds, user + system))
            peaks.append(kilobytes * 1024 / 1e6)
        return Cost(*sorted(times)[repeats // 2], max(peaks))

    def run(
        self,
        config: dict[str, Any],
        threads: int,
        variables: Variables = None,
        repeats: int = REPEATS,
    ) -> Run:
        file, folder = self.scratch / "experiment.yaml", self.scratch / "run"
        file.write_text(json.dumps(config, default=str))  # JSON is YAML
        arguments = ["run", str(file), "--quiet", f"--threads={threads}", f"--output={folder}"]
        cost = self.measure(arguments, variables, repeats)
        with (folder / "trace.tsv").open() as rows:
            trace = [
                {key: float(value) for key, value in row.items()}
                for row in csv.DictReader(rows, delimiter="\t")
            ]
        return Run(cost, folder, json.loads((folder / "results.json").read_text()), trace)

    def has_kernel(self, kernel: str) -> bool:
        environment = os.environ | {"SFIT_KERNEL": kernel}
        done = subprocess.run([self.path, "--version"], env=environment, capture_output=True)
        return done.returncode == 0


def baseline_program(sfit: Path) -> Path:
    """The one that SFIT_BASELINE names, or else version 0.1.0, built once beside `sfit`."""
    if "SFIT_BASELINE" in os.environ:
        return Path(os.environ["SFIT_BASELINE"])
    source = sfit.resolve().parent / "baseline"
    build = source / "build"
    if not (build / "sfit").exists():
        source.mkdir(exist_ok=True)
        root = Path(__file__).resolve().parent.parent
        archive = subprocess.check_output(["git", "-C", root, "archive", BASELINE_COMMIT])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        for arguments in (
            ["-G", "Ninja", "-S", str(source), "-B", str(build), "-DBUILD_TESTING=OFF"],
            ["--build", str(build), "--target", "sfit"],
        ):
            subprocess.run(["cmake", *arguments], stdout=subprocess.DEVNULL, check=True)
    return build / "sfit"
