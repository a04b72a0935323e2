"""The model bundle that octdr ships with."""
