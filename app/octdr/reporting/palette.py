"""The colours of the reports and the review page."""

from octdr.result import Outcome

Colour = tuple[int, int, int]

TINT_STOPS: tuple[Colour, Colour, Colour] = ((24, 104, 222), (244, 244, 244), (222, 40, 44))
"""At DR probabilities of 0, 0.5 and 1. Red-green colour blindness keeps the two ends apart."""
TINT_OPACITY = 0.45
BOUNDARY: Colour = (255, 224, 102)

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
