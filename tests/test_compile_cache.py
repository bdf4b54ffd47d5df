"""The disk cache of compiled kernels is used when it can be, and is never stale."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import edutree

CALLEE = """
from .compile import formula

@formula
def answer():
    return {}
"""
CALLER = """
from .callee import answer
from .compile import kernel

@kernel
def ask():
    return answer()
"""
NOTICE = "edutree is compiling"


@pytest.fixture
def core(tmp_path):
    """A package that holds edutree's compile module, and a kernel that calls into another file."""
    core = tmp_path / "edutree" / "core"
    core.mkdir(parents=True)
    (core.parent / "__init__.py").touch()
    shutil.copy(Path(edutree.__file__).parent / "core" / "compile.py", core)
    (core / "caller.py").write_text(CALLER)
    (core / "callee.py").write_text(CALLEE.format(1))
    return core


def ask(core, **variables):
    """The kernel's answer in a new process, and whether it had to be compiled."""
    environment = {**os.environ, "EDUTREE_QUIET": "", "NUMBA_CACHE_DIR": "", **variables}
    command = [sys.executable, "-B", "-c", "from edutree.core.caller import ask; print(ask())"]
    done = subprocess.run(
        command, cwd=core.parents[1], env=environment, capture_output=True, text=True, check=True
    )
    return int(done.stdout), NOTICE in done.stderr


def test_a_change_in_a_callee_is_noticed(core):
    assert ask(core) == (1, True)
    assert ask(core) == (1, False)
    (core / "callee.py").write_text(CALLEE.format(2))
    assert ask(core) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not find its cache by variables")
def test_kernels_run_where_nothing_can_be_written(core):
    # A file where a folder is wanted stops even root.
    blocked = core / "__pycache__"
    blocked.touch()
    nowhere = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert ask(core, **nowhere) == ask(core, **nowhere) == (1, True)
