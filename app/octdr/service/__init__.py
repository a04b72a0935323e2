"""The HTTP service. It moves bytes and keeps count; the workers do the rest."""
