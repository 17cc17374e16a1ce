"""Confidence intervals of means over seeds."""

import numpy as np


def student_t95(freedom: int) -> float:
    """Student's two-sided 95% factor. With t = sqrt(freedom) tan(angle), the density is cos(angle)^(freedom - 1)."""
    edges = np.linspace(0, np.pi / 2, 20001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))
