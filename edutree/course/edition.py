"""Turn a master notebook into the student's edition and the edition with solutions.

A tag `ROLE:ID` gives a cell its part in the exercise called ID:

    exercise   the prompt
    answer     blanked for students: markdown wholly, code between the two SOLUTION marks
    check      builds a `Check` and calls it on the answer
    mistake    a typical wrong answer, shown only with the solutions
    solution   anything else that is shown only with the solutions
"""

import ast
import copy
import re
from typing import Any

Notebook = dict[str, Any]
Cell = dict[str, Any]

ROLES = ("exercise", "answer", "check", "mistake", "solution")

_DIRECTIVES = re.compile(r"\A(?:# ?\|.*\n?)+")
_MARK = re.compile(r"^ *# (?:BEGIN|END) SOLUTION *$\n?", re.MULTILINE)
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION *\n(?s:.*?)^ *# END SOLUTION *$", re.MULTILINE)


def exercise_tag(cell: Cell) -> tuple[str, str] | tuple[None, None]:
    """The cell's role and its exercise's ID, or two Nones if it belongs to no exercise."""
    for tag in cell["metadata"].get("tags", []):
        role, _, exercise = tag.partition(":")
        if role in ROLES:
            return role, exercise
    return None, None


def source_of(cell: Cell) -> str:
    """The cell's text, which a notebook may store whole or as a list of lines."""
    return "".join(cell["source"])


def solutions_edition(master: Notebook) -> Notebook:
    """The whole lesson, without export directives and SOLUTION marks."""
    notebook = _without_directives(master)
    for cell in notebook["cells"]:
        _set_source(cell, _MARK.sub("", source_of(cell)))
    return notebook


def student_edition(master: Notebook) -> Notebook:
    """The lesson with its answers blank, and no trace of a solution or of a check's verdict."""
    notebook = _without_directives(master)
    cells = []
    for cell in notebook["cells"]:
        role, exercise = exercise_tag(cell)
        if role in ("mistake", "solution"):
            continue
        if role == "answer":
            _set_source(cell, _blank_answer(cell, exercise))
            cell.pop("attachments", None)
        if role in ("answer", "check") and cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        if _MARK.search(source_of(cell)):
            raise ValueError(f"A SOLUTION mark stands outside an answer:\n{source_of(cell)}")
        cells.append(cell)
    return {**notebook, "cells": cells}


def _without_directives(master: Notebook) -> Notebook:
    notebook = copy.deepcopy(master)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            _set_source(cell, _DIRECTIVES.sub("", source_of(cell)))
    return {**notebook, "cells": [cell for cell in notebook["cells"] if source_of(cell).strip()]}


def _set_source(cell: Cell, source: str) -> None:
    cell["source"] = source.strip("\n").splitlines(keepends=True)


def _blank_answer(cell: Cell, exercise: str | None) -> str:
    if cell["cell_type"] != "code":
        return "*Double-click here to write your answer.*"
    source = source_of(cell)
    n_solutions = len(_SOLUTION.findall(source))
    if n_solutions == 0 or len(_MARK.findall(source)) != 2 * n_solutions:
        raise ValueError(
            f"The answer to {exercise!r} needs '# BEGIN SOLUTION' and '# END SOLUTION' in pairs."
        )
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]

    def placeholder(solution: re.Match[str]) -> str:
        indent = solution[1]
        line = source.count("\n", 0, solution.start()) + 1
        in_function = any(node.lineno < line < (node.end_lineno or 0) for node in functions)
        # Only a function may raise: anywhere else that would stop Run All.
        statement = "raise NotImplementedError" if in_function else "pass"
        return f"{indent}# Your code here." + (f"\n{indent}{statement}" if indent else "")

    return _SOLUTION.sub(placeholder, source)
