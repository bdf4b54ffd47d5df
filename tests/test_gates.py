"""The export check and strict nbval fail when they should, shown on a tiny project."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

ROOT = Path(__file__).parent.parent
EXPORT = ROOT / "scripts" / "export.py"
MODULE = Path("edutree/one.py")


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, errors="replace")
    return done.returncode, done.stdout + done.stderr


def write_notebook(name, *sources):
    cells = [new_code_cell(source, id=f"cell{i}") for i, source in enumerate(sources)]
    nbformat.write(new_notebook(cells=cells), f"nbs/{name}.ipynb")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("edutree", "nbs", "tests"):
        Path(folder).mkdir()
    for name in ("pyproject.toml", "conftest.py", "tests/nbval_sanitize.cfg"):
        shutil.copy(ROOT / name, name)
    Path("edutree/__init__.py").write_text("# by hand\n")
    write_notebook("one", "#| default_exp one", "#| export\nx=1")


def test_an_edited_module_is_reported_and_then_mended():
    assert python(EXPORT)[0] == python(EXPORT, "--check")[0] == 0
    exported = MODULE.read_text()
    MODULE.write_text(exported.replace("x = 1", "x = 2"))
    status, message = python(EXPORT, "--check")
    assert status == 1 and "one.py does not match its notebook" in message
    assert "x = 2" in MODULE.read_text()
    python(EXPORT)
    assert MODULE.read_text() == exported
    assert Path("edutree/__init__.py").read_text() == "# by hand\n"


def test_the_module_of_a_deleted_notebook_is_reported_and_then_removed():
    python(EXPORT)
    Path("nbs/one.ipynb").unlink()
    status, message = python(EXPORT, "--check")
    assert status == 1 and "one.py has no notebook" in message
    python(EXPORT)
    assert not MODULE.exists()


@pytest.mark.parametrize(
    ("sources", "complaint"),
    [
        (["#| default_exp one", "#| export\ny = 2"], "both export"),
        (["#| default_exp __init__", "#| export\ny = 2"], "written by hand"),
        (["#| export\ny = 2"], "must have a default_exp"),
        (["#| default_exp two", "#| export one\ny = 2"], "that module alone"),
    ],
)
def test_an_export_that_would_lose_code_is_refused(sources, complaint):
    write_notebook("two", *sources)
    status, message = python(EXPORT)
    assert status == 1 and complaint in message
    assert not MODULE.exists()


def test_nbval_rejects_a_wrong_or_cleared_output():
    right, wrong = ([new_output("stream", text=text)] for text in ("4\n", "5\n"))
    cells = [new_code_cell("print(2 + 2)", outputs=outputs) for outputs in (right, wrong, [])]
    nbformat.write(new_notebook(cells=cells), "nbs/one.ipynb")
    status, report = python("-m", "pytest", "nbs")
    assert status == 1 and "2 failed, 1 passed" in report
