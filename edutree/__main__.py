"""`python -m edutree` is the `edutree` command."""

from .course.cli import main

if __name__ == "__main__":
    main()
