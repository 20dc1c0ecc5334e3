#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Rejects includes that run the wrong way, plugged-in names in core, and code that names a task.

cli -> api -> experiment -> analysis -> model -> formats, structures, optim -> tasks -> core
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself and the folders of earlier levels.
LEVELS = [
    ["core"],
    ["tasks"],
    ["formats", "structures", "optim"],
    ["model"],
    ["analysis"],
    ["experiment"],
    ["api"],
    ["cli"],
]
MAY_USE: dict[str, set[str]] = {"include": set(), "examples": set(), "python": set()}
for height, level in enumerate(LEVELS):
    MAY_USE.update((folder, {folder}.union(*LEVELS[:height])) for folder in level)
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+)[">]')
# `enumerate` and `independent` are absent: core sums over outputs itself, and both are plain words.
PLUGGED_IN = re.compile(
    r"(?<![a-z])(chain|pairwise|powerset|semi_markov|spanning_tree"
    r"|conllu?|crfsuite|csv|arff|libsvm|l?bfgs2?|owl_?qn|newton|multimin)(?![a-z])",
    re.IGNORECASE,
)
# A task's public name, its descriptor, or a comparison of a descriptor's number or name.
TASK = re.compile(
    r"SFIT_TASK_[A-Z]\w*|extern const sfit_task_type|sfit_task_at\(\d|task->id [!=]= \d"
    r"|strcmp\([^,]*task->name"
)

# These reach models through <sfit/sfit.h> alone. They share core/base's buffers and tables of text.
PUBLIC_ONLY = re.compile(
    r"cli/(commands/(predict|eval|inspect|shares)\.c|(model_input|command|json_table)\.h|model_input\.c)"
)


def is_private(header: str) -> bool:
    return header.partition("/")[0] in MAY_USE and not header.startswith(("cli/", "core/base/"))


def may_name_task(layer: str, line: str) -> bool:
    if layer == "structures":  # to say which one a descriptor serves
        return ".task = " in line or "ENUMERATE(" in line
    return layer in ("tasks", "include", "examples", "python")


def line_faults(file: str, layer: str, line: str) -> Iterator[str]:
    if (task := TASK.search(line.partition("//")[0])) and not may_name_task(layer, line):
        yield f"{task[0]} names a task; ask its descriptor for what you need"
    if layer == "core" and (name := PLUGGED_IN.search(line.partition("//")[0])):
        yield f"core names {name[0]}; it must know no structure, format or optimizer"
    if not (include := INCLUDE.match(line)):
        return
    header = include[1]
    used = header.partition("/")[0]
    if ".." in Path(header).parts:
        yield f"{header} is relative; write its path from the top of the project"
    elif used in MAY_USE.keys() | {"tests"} and used not in MAY_USE[layer]:
        yield f"{layer} may not include {header}"
    elif PUBLIC_ONLY.fullmatch(file) and is_private(header):
        yield f"{header} is private; this command uses <sfit/sfit.h> alone"
    elif header == "mpi.h" and layer != "cli":
        yield "only cli knows of MPI; use a sfit_team"


def faults(root: Path) -> Iterator[str]:
    for layer in MAY_USE:
        for path in sorted((root / layer).rglob("*.[ch]")):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                for fault in line_faults(str(path.relative_to(root)), layer, line):
                    yield f"{path.relative_to(root)}:{number}: {fault}"


if __name__ == "__main__":
    top = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    sys.exit("\n".join(faults(top)) or None)
