"""Puts an eye, a condition and a scanner together into a B-scan with exact labels."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from octdr.anatomy import Boundary, ColumnKind, Layer
from octdr.labelled import LabelledScan
from octdr.simulation.disease import Condition, Edit, afflict, small_cysts, small_drusen
from octdr.simulation.eye import (
    DISC_DISTANCE_UM,
    Section,
    SimulatedEye,
    aged,
    cut,
    myopic,
    random_eye,
)
from octdr.simulation.scanner import Scanner, random_scanner
from octdr.simulation.tissue import Canvas, boundary_depths_um

_TRAINING_MIX = {
    Condition.HEALTHY: 0.29,
    Condition.EARLY_DR: 0.14,
    Condition.OEDEMA: 0.19,
    Condition.DRUSEN: 0.08,
    Condition.NEOVASCULAR: 0.11,
    Condition.DETACHMENT: 0.05,
    Condition.HOLE: 0.05,
    Condition.MEMBRANE: 0.09,
}


def simulate(
    seed: int = 0, condition: Condition = Condition.HEALTHY, scanner: Scanner | None = None
) -> LabelledScan:
    """A well-centred scan through the fovea. The same arguments give the same scan."""
    rng = np.random.default_rng(seed)
    return scan_eye(random_eye(rng), scanner or Scanner(), rng, condition)


def random_scan(rng: Generator) -> LabelledScan:
    """Any eye on any scanner, sometimes off centre, off the pit, or aimed at the disc."""
    eye, scanner = random_eye(rng), random_scanner(rng)
    condition = Condition(rng.choice(list(_TRAINING_MIX), p=list(_TRAINING_MIX.values())))
    for change in (myopic, aged):
        eye = change(eye, rng) if rng.random() < 0.2 else eye
    edits: list[Edit] = [_wide_vessels]
    if condition in (Condition.HEALTHY, Condition.DRUSEN) and rng.random() < 0.3:
        edits.append(small_drusen)
    if condition in (Condition.EARLY_DR, Condition.OEDEMA) and rng.random() < 0.5:
        edits.append(small_cysts)
    x = rng.normal(0, rng.choice([150, 900], p=[0.7, 0.3]))
    # Most frames of a volume miss the pit, and most of those are healthy.
    y = rng.choice(
        [rng.normal(0, 50), rng.normal(0, 700), rng.uniform(-4000, 4000)],
        p=[0.35, 0.25, 0.4] if condition is Condition.HEALTHY else [0.72, 0.2, 0.08],
    )
    if rng.random() < 0.07:
        reach = DISC_DISTANCE_UM * rng.uniform(0.6, 1.1)
        x, y = reach * np.cos(eye.nasal_angle), reach * np.sin(eye.nasal_angle)
    return scan_eye(eye, scanner, rng, condition, (x, y), rng.uniform(0.3, 0.6), edits)


def scan_eye(
    eye: SimulatedEye,
    scanner: Scanner,
    rng: Generator,
    condition: Condition = Condition.HEALTHY,
    aim_um: tuple[float, float] = (0, 0),
    depth: float = 0.45,
    edits: Iterable[Edit] = (),
) -> LabelledScan:
    """Scan a line centred `aim_um` from the fovea, with the retina at `depth` of the height."""
    middle = (scanner.width - 1) / 2
    x_um = aim_um[0] + (np.arange(scanner.width) - middle) * scanner.lateral_um
    section = cut(eye, x_um, aim_um[1], rng)
    afflict(section, condition, rng)
    for edit in edits:
        edit(section, rng)
    rows = boundary_depths_um(section) / scanner.axial_um
    rows += depth * scanner.height - np.median(rows[[Boundary.ILM, Boundary.BM]].mean(axis=0))
    canvas = Canvas(section, rows, scanner.height, scanner.axial_um, rng)

    kinds = np.full(scanner.width, ColumnKind.RETINA)
    kinds[(rows[Boundary.ILM] < 0) | (rows[Boundary.BM] > scanner.height - 1)] = ColumnKind.CUT_OFF
    kinds[section.disc > 0] = ColumnKind.DISC
    return LabelledScan(
        pixels=scanner.image(canvas.draw(), rng),
        boundaries=np.where(kinds == ColumnKind.RETINA, rows, np.nan),
        column_kinds=kinds,
        lesions=canvas.lesions,
        axial_um=scanner.axial_um,
        lateral_um=scanner.lateral_um,
        fovea_column=middle - aim_um[0] / scanner.lateral_um,
        fovea_offset_um=abs(aim_um[1]),
    )


def _wide_vessels(section: Section, rng: Generator) -> None:
    """The arcades run where the nerve fibre layer is thick."""
    for column in rng.integers(len(section.x_um), size=rng.integers(7)):
        if section.thickness_um[Layer.NFL, column] > 22:
            section.vessels.append((section.x_um[column], rng.uniform(22, 65)))
