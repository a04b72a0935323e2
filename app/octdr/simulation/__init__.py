"""Synthetic B-scans with exact boundaries."""

from octdr.simulation.bscan import random_scan, scan_eye, simulate
from octdr.simulation.disease import Condition
from octdr.simulation.eye import Eye, random_eye
from octdr.simulation.scanner import Scanner

__all__ = ["Condition", "Eye", "Scanner", "random_eye", "random_scan", "scan_eye", "simulate"]
