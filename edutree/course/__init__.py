"""What a lesson needs besides the library, and the `edutree` command."""

from .checks import Check, case
from .lesson import SEED, start_lesson

__all__ = ["SEED", "Check", "case", "start_lesson"]
