"""Eyes in the 2018 paper's three classes, for trying a grader where no such scans are public.

The paper names the layers that thin and thicken before DR shows in the fundus, but not by how
much. The sizes here are made up, so a score on these eyes says nothing about real ones.
"""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from octdr.anatomy import Layer
from octdr.labelled import LabelledScan
from octdr.simulation.bscan import scan_eye
from octdr.simulation.disease import Condition
from octdr.simulation.eye import SimulatedEye, random_eye
from octdr.simulation.scanner import Scanner


class Stage(StrEnum):
    HEALTHY = "healthy"
    SUBCLINICAL = "subclinical"
    MILD_MODERATE = "mild_moderate"


SEVERITY = {Stage.HEALTHY: 0.0, Stage.SUBCLINICAL: 0.5, Stage.MILD_MODERATE: 1.0}
THICKNESS_GAIN = {Layer.NFL: 0.65, Layer.GCL: 0.65, Layer.INL: 1.4, Layer.OPL: 1.4}
BRIGHTNESS_GAIN = {Layer.NFL: 0.88, Layer.EZ: 0.88}
"""Gains are those at a severity of 1."""


def simulate_stage(seed: int, stage: Stage) -> LabelledScan:
    """Only the last stage has lesions and wandering boundaries beside its layer changes."""
    rng = np.random.default_rng(seed)
    condition = Condition.EARLY_DR if stage is Stage.MILD_MODERATE else Condition.HEALTHY
    return scan_eye(_changed(random_eye(rng), SEVERITY[stage]), Scanner(), rng, condition)


def _changed(eye: SimulatedEye, severity: float) -> SimulatedEye:
    thickness, brightness = (
        np.array([gains.get(layer, 1) for layer in Layer]) ** severity
        for gains in (THICKNESS_GAIN, BRIGHTNESS_GAIN)
    )
    return replace(
        eye,
        profiles_um=eye.profiles_um * thickness[:, None],
        brightness=eye.brightness * brightness,
    )
