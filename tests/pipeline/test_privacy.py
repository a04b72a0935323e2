import cv2
import numpy as np
import pytest

from octdr.pipeline.privacy import without_text
from octdr.simulation import Scanner, simulate

NAME = "KOWALSKA, ANNA 1951-03-02"


@pytest.mark.parametrize("noise", [0.04, 0.12])
@pytest.mark.parametrize(("row", "size", "grey"), [(30, 0.5, 255), (90, 0.9, 255), (470, 0.4, 200)])
def test_a_name_burned_in_around_the_retina_is_gone(bundle, noise, row, size, grey):
    clean = simulate(0, scanner=Scanner(background_noise=noise, tissue_noise=noise)).pixels
    ink = cv2.putText(np.zeros_like(clean), NAME, (20, row), 0, size, 255, 1, cv2.LINE_AA) / 255
    marked = np.uint8(clean + ink * (grey - 1.0 * clean))
    picture = without_text(marked, bundle.network_segmenter.boundaries(marked))
    around = cv2.dilate(ink, np.ones((5, 5))) > 0.5
    assert picture[ink > 0.5].mean() - picture[around & (ink == 0)].mean() < 3
    assert np.array_equal(picture[190:260], clean[190:260])
