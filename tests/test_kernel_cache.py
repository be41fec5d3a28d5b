"""Compiled code on disk: there when it is needed, and never out of date."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import oddwire

EVERY_MEMBER = Path(__file__).parent / "fixtures/format1/model.oddwire"

SERVE_AFTER_WARMING = """
import sys
import oddwire
from oddwire.service.pipeline import Loaded
from oddwire.service.warm import warm
from oddwire_training.warming import compile_kernels

compile_kernels()
print("warmed")
for path in sys.argv[1:]:
    warm(Loaded(oddwire.load(path), "topic"))
"""

SCORE_A_THREE = """
import numpy as np
from oddwire.detectors import Pca

one = np.ones((1, 1), np.float32)
print(Pca(np.zeros(1, np.int64), one, one[0], (0, 1)).score(3 * one)[0])
"""


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_after_warming_no_model_needs_another_kernel(plain_file, card_file):
    traced = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    output = python(SERVE_AFTER_WARMING, plain_file, card_file, EVERY_MEMBER, env=traced)
    before, after = output.split("warmed\n")
    assert "[cache]" in before
    assert after == ""


def test_an_upgrade_reaches_a_kernel_whose_own_file_is_unchanged(tmp_path):
    uncached = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(oddwire.__file__).parent, tmp_path / "oddwire", ignore=uncached)
    assert float(python(SCORE_A_THREE, cwd=tmp_path)) == (1 + 3) ** 2

    callee = tmp_path / "oddwire/detectors/lanes.py"
    callee.write_text(callee.read_text().replace("builder.fadd(", "builder.fsub( "))
    assert float(python(SCORE_A_THREE, cwd=tmp_path)) == (1 - 3) ** 2
