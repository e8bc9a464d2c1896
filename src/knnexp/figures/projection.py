"""Three dimensions on a flat page."""

import numpy as np


def project(points: np.ndarray, turn: float, tilt: float) -> np.ndarray:
    """Points (..., 3), turned about the third axis and seen from above: right, up and depth.

    The angles are in degrees.
    """
    x, y, z = np.moveaxis(points, -1, 0)
    turn, tilt = np.radians([turn, tilt])
    right, back = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
    up, depth = z * np.cos(tilt) + back * np.sin(tilt), back * np.cos(tilt) - z * np.sin(tilt)
    return np.stack([right, up, depth], axis=-1)
