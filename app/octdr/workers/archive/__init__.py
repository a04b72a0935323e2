"""Diagnoses folders of files, and keeps a record from which an interrupted run can resume."""
