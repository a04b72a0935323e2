"""The colours of the reports and the review page."""

from octdr.result import FindingCode, Outcome

Colour = tuple[int, int, int]

TINT_STOPS: tuple[Colour, Colour, Colour] = ((24, 104, 222), (244, 244, 244), (222, 40, 44))
"""At DR probabilities of 0, 0.5 and 1. Red-green colour blindness keeps the two ends apart."""
TINT_OPACITY = 0.45
BOUNDARY: Colour = (255, 224, 102)
LESIONS: dict[FindingCode, Colour] = {
    FindingCode.INTRARETINAL_FLUID: (0, 200, 255),
    FindingCode.SUBRETINAL_FLUID: (255, 110, 220),
    FindingCode.HYPERREFLECTIVE_FOCI: (255, 165, 0),
    FindingCode.RPE_ELEVATION: (110, 220, 70),
}
"""Of the findings that have an outline."""

MAP_SHADES: tuple[Colour, ...] = ((240, 249, 245), (134, 208, 190), (22, 128, 122), (8, 52, 56))
"""One hue, light to dark, so that it is not mistaken for the blue and red of DR probability."""
MAP_RANGE_UM = (200, 560)
"""Fixed, so that the maps of two eyes or two visits can be compared."""
FRAME_LINE: Colour = (21, 88, 176)

OUTCOMES: dict[Outcome, Colour] = {
    Outcome.NO_DR: (21, 88, 176),
    Outcome.DR: (180, 35, 40),
    Outcome.OTHER_ABNORMALITY: (154, 82, 0),
    Outcome.UNGRADABLE: (75, 85, 99),
}
"""Each is dark enough to carry white text."""


def tint(probability: float) -> Colour:
    """Blue for healthy and red for DR, paler the less sure."""
    healthy, unsure, diseased = TINT_STOPS
    return mix(unsure, diseased if probability > 0.5 else healthy, abs(2 * probability - 1))


def mix(start: Colour, end: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
    return red, green, blue
