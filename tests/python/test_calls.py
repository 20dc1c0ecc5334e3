# SPDX-License-Identifier: GPL-3.0-or-later
"""How the package calls the library."""

import copy
import ctypes
import math
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sfit
from sfit import _api
from sfit._calls import address, call, encode_all
from sfit._data import Data
from sfit._experiment import Experiment
from sfit._model import Fitted

HEADERS = Path(__file__).parents[2] / "include"


def coin_tosses():
    """Three heads and a tail, each a sequence of one item."""
    data = Data(_api.Task.SEQUENCE, ["heads", "tails"])
    ones, outputs = np.ones((4, 1)), np.array([0, 0, 0, 1], np.int32)
    matrix = _api.Matrix(
        source=_api.Source.ITEM, rows=4, columns=1, names=encode_all(["x"]), values=address(ones)
    )
    matrices = (ctypes.POINTER(_api.Matrix) * 2)(ctypes.pointer(matrix))
    arrays = _api.Arrays(count=4, matrices=matrices, outputs=address(outputs), output_count=4)
    call(_api.data_add_arrays, data, arrays)
    return data


def test_a_pickled_fit_gives_the_frequencies():
    data = coin_tosses()
    experiment = Experiment({"structure": "independent", "objective.l2": np.float32(0)})
    model = pickle.loads(pickle.dumps(Fitted(experiment.fit(data))))
    marginals = model.predict(data, _api.Predict.MARGINALS).gather("marginals")
    assert marginals == pytest.approx([0.75, 0.25] * 4)
    assert experiment.results()["fit"]["loss"] == pytest.approx(-math.log(0.75**3 * 0.25))


def test_a_refusal_is_a_value_error():
    with pytest.raises(ValueError, match="did you mean 'chain'"):
        Experiment({"structure": "chian"}).fit(coin_tosses())
    with pytest.raises(sfit.InputError, match="NUL"):
        Data(_api.Task.SEQUENCE, ["a\0b"])


def test_what_a_callback_raises_ends_the_fit():
    def stop(iteration, objective):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Experiment({"structure": "independent"}).fit(coin_tosses(), progress=stop)


def test_a_handle_is_never_shared():
    with pytest.raises(TypeError):
        copy.copy(coin_tosses())


def test_importing_loads_no_optional_package():
    code = "import sfit, sys; assert not {'sklearn', 'pandas', 'torch', 'scipy'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_structs_and_constants_agree_with_the_headers():
    claims = [f"SFIT_UNKNOWN == {_api.UNKNOWN}", f"SFIT_FLOAT == {_api.FLOAT}"]
    for group in (_api.Task, _api.Source, _api.Predict):
        prefix = f"SFIT_{group.__name__.upper()}"
        claims += [f"{prefix}_{member.name} == {member.value}" for member in group]
    for struct in _api.Sized.__subclasses__():
        name = "sfit" + re.sub("([A-Z])", r"_\1", struct.__name__).lower()
        for field, kind in struct._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}")
    source = "#include <sfit/sfit.h>\n" + "".join(f'_Static_assert({c}, "{c}");' for c in claims)
    command = ["cc", "-fsyntax-only", f"-I{HEADERS}", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
