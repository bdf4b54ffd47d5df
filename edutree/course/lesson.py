"""The set-up that every lesson begins with."""

import numpy as np

from ..core.settings import read_settings
from ..display.style import use_course_style

SEED = read_settings().seed


def start_lesson() -> np.random.Generator:
    """Set the style of figures and printed numbers, and return a seeded random generator."""
    use_course_style()
    # The older scalar format shows 0.5, not np.float64(0.5).
    np.set_printoptions(precision=4, suppress=True, legacy="1.25")
    return np.random.default_rng(SEED)
