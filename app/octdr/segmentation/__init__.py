"""From a B-scan's pixels to its boundaries, its fovea and its quality."""
