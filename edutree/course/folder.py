"""Write a student's copy of the course into a folder."""

import json
import os
from pathlib import Path

from ..core.settings import shipped_path
from .edition import Notebook, solutions_edition, student_edition


def master_lessons() -> list[Path]:
    """The numbered notebooks of this installation, in order."""
    return sorted(shipped_path("nbs").glob("[0-9][0-9]_*.ipynb"))


def read_notebook(path: Path) -> Notebook:
    notebook: Notebook = json.loads(path.read_text(encoding="utf-8"))
    return notebook


def write_course(folder: Path) -> list[Path]:
    """Write the lessons and solutions that `folder` lacks, and return their paths."""
    masters = master_lessons()
    if not masters:
        raise ValueError(f"There are no lessons in {shipped_path('nbs')}. Install edutree again.")
    if folder.resolve().is_relative_to(shipped_path("nbs").resolve()):
        raise ValueError(f"{folder} is where the master notebooks live. Choose another folder.")
    written = []
    for place, edition in ((folder, student_edition), (folder / "solutions", solutions_edition)):
        if place.exists() and not place.is_dir():
            raise ValueError(f"{place} is a file, and the course needs a folder of that name.")
        place.mkdir(parents=True, exist_ok=True)
        for master in masters:
            path = place / master.name
            if not os.path.lexists(path):
                _write_whole(path, edition(read_notebook(master)))
                written.append(path)
    return written


def _write_whole(path: Path, notebook: Notebook) -> None:
    # A later run keeps whatever bears the lesson's name, so only a finished file may get it.
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
