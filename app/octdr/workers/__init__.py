"""Runs the pipeline on many files, in processes that can be stopped and replaced.

Only `process` and `tasks` load the numerical libraries, and only a worker imports them.
"""
