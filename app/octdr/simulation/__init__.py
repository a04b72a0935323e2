"""Synthetic B-scans with exact boundaries."""

from octdr.simulation.bscan import random_scan, scan_eye, simulate
from octdr.simulation.disease import Condition
from octdr.simulation.eye import SimulatedEye, random_eye
from octdr.simulation.scanner import Scanner

__all__ = [
    "Condition",
    "Scanner",
    "SimulatedEye",
    "random_eye",
    "random_scan",
    "scan_eye",
    "simulate",
]
