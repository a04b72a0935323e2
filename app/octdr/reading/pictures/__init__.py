"""From a decoded frame, as a viewer may have drawn it, to the B-scan alone."""
