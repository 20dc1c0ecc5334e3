# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the Python examples of the manual. A page's blocks share their variables."""

import re
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
PAGES = ["README.md", "docs/python.md", "docs/estimator.md", "docs/torch.md"]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("configs").symlink_to(TOP / "configs")
    text = (TOP / page).read_text(encoding="utf-8")
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.M | re.S))
    assert blocks
    variables = {}
    for block in blocks:
        lines_before = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(lines_before + block[1], TOP / page, "exec"), variables)
