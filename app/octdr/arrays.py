"""Array type aliases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
"""A grey image, (rows, columns), bright tissue on a dark ground."""
Samples = NDArray[Any]
"""Decoded pixels of any depth: (rows, columns), or (rows, columns, 3) in RGB."""
