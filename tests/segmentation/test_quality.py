import cv2
import numpy as np
import pytest

from octdr.segmentation.quality import Problem, assess
from octdr.simulation import Condition, Scanner, random_eye, scan_eye, simulate


def aimed(x_um, y_um):
    rng = np.random.default_rng(1)
    return scan_eye(random_eye(rng, nasal_angle=0), Scanner(), rng, aim_um=(x_um, y_um)).pixels


def cropped_through_the_retina():
    scan = simulate(1)
    return scan.pixels[int(np.median(scan.boundaries[3])) :]


UNUSABLE = [
    (Problem.NOT_A_BSCAN, lambda: np.zeros((300, 400), np.uint8)),
    (Problem.NOT_A_BSCAN, lambda: np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8)),
    (Problem.NOT_A_BSCAN, lambda: np.full((1, 1), 9, np.uint8)),
    (Problem.UPSIDE_DOWN, lambda: simulate(1).pixels[::-1].copy()),
    (Problem.CUT_OFF, cropped_through_the_retina),
    (Problem.DISC_SCAN, lambda: aimed(4500, 0)),
    (Problem.TOO_LITTLE_MACULA, lambda: aimed(-2800, 0)),
    (Problem.TOO_LITTLE_MACULA, lambda: aimed(0, 3000)),
    (Problem.TOO_LITTLE_MACULA, lambda: simulate(1).pixels[:, 180:]),
    (Problem.UNCERTAIN, lambda: cv2.GaussianBlur(simulate(1).pixels, (0, 0), 6)),
    (Problem.LOW_RESOLUTION, lambda: cv2.resize(simulate(1).pixels, (110, 110), None, 0, 0, 3)),
    (
        Problem.LOW_SIGNAL,
        lambda: simulate(1, scanner=Scanner(signal_loss=0.45, background_noise=0.1)).pixels,
    ),
]


@pytest.fixture(scope="module")
def judge(bundle):
    return lambda pixels: assess(bundle.network_segmenter.segment(pixels))


@pytest.mark.parametrize(("problem", "make"), UNUSABLE, ids=[problem for problem, _ in UNUSABLE])
def test_an_unusable_image_is_refused_with_its_cause(judge, problem, make):
    assert [found.code for found in judge(make()).problems] == [problem]


@pytest.mark.parametrize("condition", Condition)
def test_disease_is_not_poor_quality(judge, condition):
    assert [judge(simulate(seed, condition).pixels).problems for seed in range(3)] == [[], [], []]


def test_a_scan_beside_the_pit_is_graded_and_says_so(judge):
    through, beside = judge(aimed(0, 0)), judge(aimed(0, 750))
    assert (through.problems, through.notes) == ([], [])
    assert (beside.problems, [note.code for note in beside.notes]) == ([], ["misses_fovea"])
