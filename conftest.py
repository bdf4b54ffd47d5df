import os

# The notice of a first compile would differ from the lessons' stored outputs.
os.environ["EDUTREE_QUIET"] = "1"


def pytest_collection_modifyitems(items):
    # nbdev-clean blanks execution counts, and nbval compares no output of a cell without one.
    for item in items:
        if hasattr(item, "cell") and not item.cell.execution_count:
            item.cell.execution_count = 1
