import numpy as np
import pytest

from octdr.segmentation.atlas.database import COLUMNS
from octdr.segmentation.atlas.outline import find_outline
from octdr.segmentation.curves import resample
from octdr.segmentation.window import spread_over
from octdr.simulation import Scanner, simulate


@pytest.mark.parametrize(
    "scanner",
    [
        Scanner(),
        Scanner(axial_um=2, height=1000),
        Scanner(axial_um=7, height=260),
        Scanner(tissue_noise=0.18, background_noise=0.12, black=0.2),
    ],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_both_borders_are_found_at_any_scale(seed, scanner):
    scan = simulate(seed, scanner=scanner)
    outline = find_outline(scan.pixels)
    truth = resample(scan.boundaries[[0, -1]], spread_over(-0.5, scanner.width - 0.5, COLUMNS))
    error_um = np.abs([outline.ilm, outline.bm] - truth).mean(axis=1) * scanner.axial_um
    assert (error_um < 6).all()
