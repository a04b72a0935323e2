"""Runs the pipeline on many files, in processes that can be stopped and replaced.

Only `process`, a worker's own program, loads the numerical libraries.
"""
