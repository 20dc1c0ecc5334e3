# SPDX-License-Identifier: GPL-3.0-or-later
"""Times sfit and a peer in turn on the same problems, and prints their ratio beside the target."""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import feature_dicts
import generate
import peers
import vectors
from program import Cost, Program, Run, baseline_program

ALL_PAIRS = {"feature.possible_states": 1.0, "feature.possible_transitions": 1.0}
LINE = "{:<44}{:>11}{:>11}{:>9}{:>9}  {}"

Side = TypeVar("Side")


def in_turn(
    rounds: int, cost: Callable[[Side], Cost], one: Side, other: Side
) -> tuple[float, float]:
    """The median times of two things that take turns, so that a slow minute slows both."""
    times = [(cost(one).seconds, cost(other).seconds) for _ in range(rounds)]
    return statistics.median(t[0] for t in times), statistics.median(t[1] for t in times)


class Bench:
    def __init__(self, sfit: Path, data: Path, scratch: Path) -> None:
        self.sfit = Program(sfit, scratch)
        self.data = data
        self.scratch = scratch
        self.template = data / "conll2000/template"
        self.train = data / "conll2000/train.txt"
        self.test = data / "conll2000/test.txt"
        self.peer_model = scratch / "chunking.crfsuite"
        self.faults = 0

    def show(self, work: str, own: str, other: str, figure: str, target: str, met: bool) -> None:
        self.faults += not met
        verdict = "SHORT" if not met else "met" if target else ""
        print(LINE.format(work, own, other, figure, target, verdict), flush=True)

    def speed(self, work: str, own: float, peer: float, target: float = 0) -> None:
        ratio, goal = peer / own, f"{target:g}x" if target else ""
        self.show(work, f"{own:.4g} s", f"{peer:.4g} s", f"{ratio:.1f}x", goal, ratio >= target)

    def at_most(self, work: str, own: float, other: float, unit: str, most: float) -> None:
        figures = f"{own:.4g} {unit}", f"{other:.4g} {unit}", f"{own / other:.2f}x"
        self.show(work, *figures, f"<={most:g}x", own <= most * other)

    def memory(self, run: Run, most: float = math.inf) -> None:
        peak, goal = run.cost.megabytes, f"<{most:g} MB" if most < math.inf else ""
        self.show("  peak memory", f"{peak:.0f} MB", "", "", goal, peak < most)

    def race(self, work: str, run: Run, peer: peers.Fit, target: float = 0) -> None:
        if run.results["model"]["parameters"] != peer.weights:
            raise RuntimeError(f"{work}: the two models differ in size")
        self.speed(work, run.cost.seconds, peer.seconds, target)
        figures = f"{run.objective:.2f}", f"{peer.objective:.2f}"
        self.show("  objective", *figures, "", "as low", run.objective <= peer.objective)

    def compile(self, name: str) -> Path:
        """One of the C programs in this folder, linked with the library under test."""
        timer = self.scratch / name
        here, build = Path(__file__).resolve().parent, self.sfit.path.resolve().parent
        flags = ["-O2", f"-I{here.parent}/include", f"-L{build}", f"-Wl,-rpath,{build}"]
        command = ["cc", *flags, str(here / f"{name}.c"), f"-o{timer}", "-lsfit", "-lm"]
        subprocess.run(command, check=True)
        return timer

    def chunking_config(self, combinations: str = "seen", **changes: object) -> dict[str, Any]:
        return {
            "data": {"format": "conll", "train": self.train, "test": self.test},
            "features": {"templates": self.template, "combinations": combinations},
            "structure": "chain",
            "objective": {"l2": 1},
        } | changes

    def chunking_peer(self, settings: dict[str, float], model: Path | None = None) -> peers.Fit:
        sequences = peers.read_conll(self.train, self.template)
        return peers.train(sequences, settings, model or self.scratch / "peer.crfsuite")

    def chunking(self) -> None:
        peer = self.chunking_peer({"c2": 1}, self.peer_model)
        for threads, words, target in (2, "two threads", 15), (1, "one thread", 9):
            run = self.sfit.run(self.chunking_config(), threads)
            self.race(f"chunking, {words}", run, peer, target)
            self.memory(run, 170)

    def serial(self) -> None:
        """With two threads, wall = serial + shared / 2 and work = serial + shared.

        The system counts a thread that polls as busy, so waiting.c times the polling, which is no
        work, and the wait for the disk, which is no processor time.
        """
        library, file = self.scratch / "waiting.so", self.scratch / "waiting.txt"
        source = Path(__file__).with_name("waiting.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        variables = {"LD_PRELOAD": str(library), "WAITING_FILE": str(file)}
        runs = []
        for _ in range(3):
            file.write_text("")
            cost = self.sfit.run(self.chunking_config(), 2, variables, repeats=1).cost
            polling, syncing = map(float, file.read_text().splitlines()[0].split())
            if polling == 0:
                raise RuntimeError("serial: no polling was seen, so waiting.c is out of date")
            work = cost.busy_seconds - polling
            alone = 2 * (cost.seconds - syncing) - work
            runs.append((alone / work, alone, work))
        share, alone, work = sorted(runs)[1]
        figures = f"{alone:.2f} s", f"{work:.2f} s", f"{share:.1%}"
        self.show("chunking, work on one thread against all", *figures, "<=7%", share <= 0.07)

    def all_combinations(self) -> None:
        peer = self.chunking_peer({"c2": 1} | ALL_PAIRS)
        run = self.sfit.run(self.chunking_config("all"), 2)
        self.race("chunking, all combinations, two threads", run, peer, 12)
        self.memory(run, 550)

    def elastic_net(self) -> None:
        peer = self.chunking_peer({"c1": 0.1, "c2": 0.1, "max_iterations": 300})
        config = self.chunking_config(objective={"l1": 0.1, "l2": 0.1})
        trace = self.sfit.run(config, 2, repeats=1).trace
        enough = next((row for row in trace if row["objective"] <= peer.objective), trace[-1])
        config["optimizer"] = {"max_iterations": int(enough["iteration"])}
        run = self.sfit.run(config, 2)
        self.race("chunking, l1 0.1 and l2 0.1, two threads", run, peer, 12)
        self.memory(run, 170)

    def word_vectors(self) -> None:
        train, test = self.data / "conll2002/esp.train", self.data / "conll2002/esp.testb"
        file = self.scratch / "vectors.txt"
        vectors.write_vectors(file, vectors.read_words(train, test))
        data = {"format": "conll", "encoding": "latin1", "train": train, "test": test}
        config = self.chunking_config(data=data, objective={"l2": 0.1})
        plain, dense = (
            self.sfit.run(config | {"features": features}, 2, repeats=1).cost
            for features in ({"preset": "words"}, {"vectors": {"generated": file}})
        )
        self.at_most(
            "Spanish names, vectors at three offsets", dense.seconds, plain.seconds, "s", 3
        )
        self.at_most("  peak memory", dense.megabytes, plain.megabytes, "MB", 2)

    def vector_file(self) -> None:
        """The data is so small that a run is reading the vectors and saving them in the model."""
        train, file = self.scratch / "few.txt", self.scratch / "vectors.txt"
        train.write_text("w0 A\nw1 B\n\nw2 B\nw3 A\n")
        config = self.chunking_config(
            data={"format": "conll", "train": train}, features={"vectors": {"generated": file}}
        )
        seconds = []
        for count in 400_000, 40_000:
            vectors.write_vectors(file, [f"w{word}" for word in range(count)])
            seconds.append(self.sfit.run(config, 1).cost.seconds)
        self.at_most("400,000 vectors, against 40,000", seconds[0], seconds[1], "s", 12)

    def ocr(self) -> None:
        train, test = self.data / "ocr/train_struct.txt", self.data / "ocr/test_struct.txt"
        peer = peers.train(peers.read_libsvm(train), {"c2": 1} | ALL_PAIRS, self.scratch / "ocr")
        config = {"data": {"format": "libsvm", "train": train, "test": test}, "structure": "chain"}
        self.race("ocr, two threads", self.sfit.run(config, 2), peer, 20)

    def ocr_against_plain_chain(self, work: str, most: float, **changes: object) -> None:
        config = {
            "data": {"format": "libsvm", "train": self.data / "ocr/train_struct.txt"},
            "structure": "chain",
            "optimizer": {"max_iterations": 25},
        }
        plain = self.sfit.run(config, 1).evaluation_seconds
        self.at_most(work, self.sfit.run(config | changes, 1).evaluation_seconds, plain, "s", most)

    def second_order(self) -> None:
        structure = {"type": "chain", "order": 2}
        self.ocr_against_plain_chain("ocr, order 2 against 1, evaluation", 15, structure=structure)

    def cost(self) -> None:
        self.ocr_against_plain_chain("ocr, with a cost against without", 1.5, objective={"cost": 1})

    def trees(self) -> None:
        folder = self.data / "ud-wolof-wtb"
        files = {part: folder / f"wo_wtb-ud-{part}.conllu" for part in ("train", "test")}

        def run(structure: str, label: object) -> Run:
            config = {"data": files | {"label": label}, "structure": structure}
            return self.sfit.run(config | {"objective": {"l2": 0.1}}, 1, repeats=1)

        plain = run("spanning_tree", "head").cost
        labelled = run("spanning_tree", ["head", "deprel"]).cost
        projective = run("projective_tree", "head").cost
        self.at_most("Wolof, with relations and without", labelled.seconds, plain.seconds, "s", 4)
        self.at_most("  peak memory", labelled.megabytes, plain.megabytes, "MB", 4)
        self.at_most("Wolof, projective and spanning", projective.seconds, plain.seconds, "s", 3)
        seconds = subprocess.check_output([self.compile("tree_sample")]).split()
        for scores, at in ("no cycles", 0), ("weak cycles", 2), ("strong cycles", 4):
            sample, log_z = (float(figure) * 1e3 for figure in seconds[at : at + 2])
            self.at_most(f"160 words, {scores}: a sample and log Z", sample, log_z, "ms", 20)

    def cliffs(self) -> None:
        """One line of config against the run without it, on one thread."""

        def evaluation(config: dict[str, Any]) -> float:
            brief = {"optimizer": {"max_iterations": 19}}
            return self.sfit.run(config | brief, 1, repeats=1).evaluation_seconds

        plain = self.chunking_config()
        lines = [*self.template.read_text().splitlines(), "B10:%x[0,1]", "B11:%x[0,0]"]
        steps = plain | {"features": {"templates": lines, "combinations": "seen"}}
        figures = evaluation(steps), evaluation(plain)
        self.at_most("chunking, two B templates, evaluation", *figures, "s", 4)

        data = {"train": self.data / "ud-wolof-wtb/wo_wtb-ud-train.conllu", "label": "feats"}
        chain, independent = (
            evaluation({"data": data, "structure": name, "objective": {"l2": 0.1}})
            for name in ("chain", "independent")
        )
        self.at_most("296 labels, chain and independent", chain, independent, "s", 3)

        data = {"format": "libsvm", "train": self.data / "ocr/train_struct.txt"}
        newton, lbfgs = (
            self.sfit.run({"data": data, "structure": "chain", "optimizer": name}, 1).cost.seconds
            for name in ("newton", "lbfgs")
        )
        self.at_most("ocr, newton against lbfgs", newton, lbfgs, "s", 3)

        names = self.data / "conll2002/esp.train"
        data = {"format": "conll", "train": names, "encoding": "latin1"}
        segments, chain = in_turn(
            5,
            lambda name: self.sfit.run({"data": data, "structure": name}, 1, repeats=1).cost,
            "semi_markov",
            "chain",
        )
        self.at_most("Spanish names, semi_markov and chain", segments, chain, "s", 1.5)

    def top(self) -> None:
        """One sequence of the test set's words, against one ten times as long."""
        words = [line for line in self.test.read_text().splitlines() if line]
        files = [self.scratch / "short.txt", self.scratch / "long.txt"]
        for file, items in zip(files, (20_000, 200_000), strict=True):
            file.write_text("\n".join((words * math.ceil(items / len(words)))[:items]) + "\n")
        for structure in "chain", "semi_markov":
            config = self.chunking_config(structure=structure, optimizer={"max_iterations": 5})
            model = self.sfit.run(config, 2, repeats=1).folder / "model.sfit"
            short, long = (
                self.sfit.measure(["predict", str(model), str(file), "--top=5"]).seconds
                for file in files
            )
            self.at_most(f"--top 5, {structure}, ten times the items", long, short, "s", 15)
        short, long = self.top_label_sets(1000), self.top_label_sets(10_000)
        self.at_most("--top 5, label set chain, ten times the labels", long, short, "s", 15)

    def top_label_sets(self, labels: int) -> float:
        file = self.scratch / "sets.csv"
        names = [f"y{j}" for j in range(labels)]
        rows = [[str(e), *(str((e * j) % 7 // 5) for j in range(labels))] for e in range(100)]
        file.write_text("".join(",".join(row) + "\n" for row in [["x", *names], *rows]))
        config = {
            "data": {"train": file, "label_set": names},
            "structure": "chain",
            "optimizer": {"max_iterations": 3},
        }
        model = self.sfit.run(config, 2, repeats=1).folder / "model.sfit"
        return self.sfit.measure(["predict", str(model), str(file), "--top=5"]).seconds

    def million_tokens(self) -> tuple[Path, int]:
        """The test file without its labels, and how often it is repeated."""
        text = self.test.read_text().strip() + "\n\n"
        repeats = math.ceil(1e6 / sum(1 for line in text.splitlines() if line))
        raw = self.scratch / "million.txt"
        raw.write_text(
            "".join(line.rpartition(" ")[0] + "\n" for line in text.splitlines()) * repeats
        )
        return raw, repeats

    def baseline(self) -> None:
        """The main path against an earlier sfit."""
        own, other = self.sfit, Program(baseline_program(self.sfit.path), self.scratch / "baseline")
        other.scratch.mkdir(exist_ok=True)

        def compare(work: str, rounds: int, target: float, cost: Callable[[Program], Cost]) -> None:
            times = in_turn(rounds, cost, own, other)
            self.speed(f"{work}, against the baseline", *times, target)

        def fit(combinations: str, threads: int) -> Callable[[Program], Cost]:
            config = self.chunking_config(combinations)
            return lambda program: program.run(config, threads, repeats=1).cost

        def predict(program: Program) -> Cost:
            model = program.scratch / "run/model.sfit"
            return program.measure(["predict", str(model), str(raw), "--threads=1"], repeats=1)

        compare("all combinations", 3, 1.5, fit("all", 2))
        compare("chunking, one thread", 3, 1.5, fit("seen", 1))
        compare("chunking, two threads", 3, 1.6, fit("seen", 2))
        raw = self.million_tokens()[0]
        compare("predict", 15, 1.6, predict)

    def predict(self) -> None:
        if not self.peer_model.exists():
            self.chunking_peer({"c2": 1}, self.peer_model)
        model = self.sfit.run(self.chunking_config(), 2, repeats=1).folder / "model.sfit"
        raw, repeats = self.million_tokens()
        peer = peers.tag(self.peer_model, peers.read_conll(self.test, self.template), repeats)
        own = self.sfit.measure(["predict", str(model), str(raw), "--threads=1"])
        self.speed("predict a million tokens, one thread", own.seconds, peer, 5)

    def library(self) -> None:
        """The test file's words are cut into sequences of 20."""
        model = self.sfit.run(self.chunking_config(), 2, repeats=1).folder / "model.sfit"
        words = [line.rpartition(" ")[0] for line in self.test.read_text().splitlines() if line]
        text = self.scratch / "twenties.txt"
        starts = range(0, len(words) - 19, 20)
        text.write_text("".join("\n".join(words[at : at + 20]) + "\n\n" for at in starts))
        seconds = subprocess.check_output([self.compile("library"), model, text]).split()
        alone, share, batch, apart = (float(figure) * 1e6 for figure in seconds)
        self.at_most("a 20-word sentence alone against in a batch", alone, share, "us", 3)
        self.at_most("loss of 32 x 50 x 23, a batch against apart", batch, apart, "us", 1)

    def crf(self) -> None:
        own, peer = feature_dicts.compare(self.data / "conll2002")
        if own.weights != peer.weights:
            raise RuntimeError("crf: the two models differ in size")
        self.speed("sfit.CRF on Spanish names, fit", own.fit, peer.fit, 8)
        figures = f"{own.objective:.2f}", f"{peer.objective:.2f}"
        self.show("  objective", *figures, "", "as low", own.objective <= peer.objective)
        self.speed("  predict", own.predict, peer.predict, 3)
        self.speed("  predict_single", own.predict_single, peer.predict_single, 1)

    def layer(self) -> None:
        """In a process of its own, so that no other row runs beside PyTorch's threads."""
        script = Path(__file__).with_name("layer.py")
        found = json.loads(subprocess.check_output([sys.executable, script]))
        if found["difference"] > 1e-3:
            raise RuntimeError("layer: the two gradients differ")
        self.speed("sfit.torch.CRF, loss and backward", found["sfit"], found["plain"], 15)

    def yeast(self) -> None:
        train = self.data / "yeast/yeast-train.arff"
        data = {"train": train, "label_set": self.data / "yeast/yeast.xml"}
        run = self.sfit.run({"data": data, "structure": "pairwise"}, 2)
        seconds, loss = peers.pairwise_evaluation(train, label_count=14)
        if not math.isclose(loss, run.trace[0]["objective"], rel_tol=1e-12):
            raise RuntimeError("yeast: the two losses differ at zero weights")
        self.speed(
            "yeast, one evaluation, two threads (NumPy)", run.evaluation_seconds, seconds, 15
        )

    def tenfold(self) -> None:
        larger = self.scratch / "tenfold.txt"
        larger.write_text((self.train.read_text().strip() + "\n\n") * 10)
        config = self.chunking_config(optimizer={"max_iterations": 30})
        once = self.sfit.run(config, 2)
        config["data"]["train"] = larger
        run = self.sfit.run(config, 2, repeats=1)
        times = run.evaluation_seconds, once.evaluation_seconds
        self.at_most("ten times the data against once, evaluation", *times, "s", 11)
        self.at_most("  peak memory", run.cost.megabytes, once.cost.megabytes, "MB", 11)

    def wide(self) -> None:
        files = self.scratch / "wide.csv", self.scratch / "long.csv"
        generate.write_choices(*files, choices=1_000_000, candidates=5)
        keys: list[dict[str, Any]] = [
            {"varying": ["cost", "time"]},
            {"group": "choice", "candidate": "mode"},
        ]
        wide, long = (
            self.sfit.run(
                {"data": {"train": file, "chosen": "chosen", **own}, "structure": "enumerate"}, 2
            )
            for file, own in zip(files, keys, strict=True)
        )
        if not math.isclose(wide.objective, long.objective, rel_tol=1e-12):
            raise RuntimeError("wide: the two layouts give different objectives")
        work = "a million choices among 5, wide against long"
        self.at_most(work, wide.cost.seconds, long.cost.seconds, "s", 1.5)
        self.at_most("  peak memory", wide.cost.megabytes, long.cost.megabytes, "MB", 1.5)

    def kernels(self) -> None:
        if not self.sfit.has_kernel("avx512"):
            print("AVX2 against AVX-512: this processor lacks AVX-512")
            return
        config = self.chunking_config()
        runs = (self.sfit.run(config, 2, {"SFIT_KERNEL": name}) for name in ("avx2", "avx512"))
        narrow, wide = (run.cost.seconds for run in runs)
        self.at_most("chunking, AVX2 against AVX-512", narrow, wide, "s", 1.5)

    def generated(self, labels: int, sequences: int, length: int) -> None:
        train, template = self.scratch / "generated.txt", self.scratch / "generated.template"
        generate.write_tagged(train, labels, sequences, length)
        template.write_text(generate.TEMPLATES)
        peer = peers.train(peers.read_conll(train, template), {"c2": 1}, self.scratch / "generated")
        config = self.chunking_config(
            data={"format": "conll", "train": train}, features={"templates": template}
        )
        work = f"generated, {labels} labels, {sequences} x {length} items"
        self.race(work, self.sfit.run(config, 2), peer)


ROWS: dict[str, Callable[[Bench], None]] = {
    "chunking": Bench.chunking,
    "baseline": Bench.baseline,
    "serial": Bench.serial,
    "all": Bench.all_combinations,
    "elastic-net": Bench.elastic_net,
    "ocr": Bench.ocr,
    "order-2": Bench.second_order,
    "cost": Bench.cost,
    "trees": Bench.trees,
    "cliffs": Bench.cliffs,
    "top": Bench.top,
    "predict": Bench.predict,
    "library": Bench.library,
    "crf": Bench.crf,
    "layer": Bench.layer,
    "yeast": Bench.yeast,
    "tenfold": Bench.tenfold,
    "wide": Bench.wide,
    "vectors": Bench.word_vectors,
    "vector-file": Bench.vector_file,
    "kernels": Bench.kernels,
    "labels-3": partial(Bench.generated, labels=3, sequences=10000, length=20),
    "labels-9": partial(Bench.generated, labels=9, sequences=10000, length=20),
    "labels-50": partial(Bench.generated, labels=50, sequences=2000, length=20),
    "labels-200": partial(Bench.generated, labels=200, sequences=500, length=20),
    "long": partial(Bench.generated, labels=9, sequences=4, length=50000),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("sfit", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("data", type=Path, help="holds the data sets that docs/speed.md lists")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"some of: {' '.join(ROWS)}")
    arguments = parser.parse_args()
    for name in set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row '{name}'; choose from {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.sfit, arguments.data.resolve(), Path(scratch))
        print(LINE.format("work", "sfit", "peer", "ratio", "target", ""))
        for name in arguments.rows or ROWS:
            ROWS[name](bench)
    return 1 if bench.faults else 0


if __name__ == "__main__":
    sys.exit(main())
