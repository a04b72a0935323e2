"""Names for the parts of a retina. Each value is that part's index in the arrays."""

from enum import IntEnum


class Layer(IntEnum):
    """Inner to outer. Layer `i` lies between boundaries `i` and `i + 1`."""

    NFL = 0
    GCL = 1
    IPL = 2
    INL = 3
    OPL = 4
    ONL = 5
    ELM = 6
    MZ = 7
    EZ = 8
    OPR = 9
    IZ = 10
    RPE = 11


class Boundary(IntEnum):
    ILM = 0
    NFL_GCL = 1
    GCL_IPL = 2
    IPL_INL = 3
    INL_OPL = 4
    OPL_ONL = 5
    ONL_ELM = 6
    ELM_MZ = 7
    MZ_EZ = 8
    EZ_OPR = 9
    OPR_IZ = 10
    IZ_RPE = 11
    BM = 12


class Lesion(IntEnum):
    CYST = 0
    FOCUS = 1
    """A hyperreflective focus or a hard exudate."""
    SUBRETINAL_FLUID = 2
    DEPOSIT = 3
    """Drusen, a detached RPE's content, or new vessels under the retina."""


class ColumnKind(IntEnum):
    """What one column of an image shows."""

    RETINA = 0
    NOTHING = 1
    DISC = 2
    CUT_OFF = 3
    UPSIDE_DOWN = 4


MACULA_RADIUS_UM = 2500.0
"""What is measured and graded lies this near to the fovea."""
OUTER_RETINA_UM = 83.0
"""Typical depth from ONL_ELM to BM outside the pit: the ruler where pixel size is unknown."""
THICKEST_INNER_UM = 150.0
"""Of healthy inner layers. Cysts swell them further, and would drive a search for the pit away."""
CENTRE_RADIUS_UM = 500.0
"""Of the central ETDRS subfield. A lesion within it is centre-involving."""
NORMAL_UM = {"centre": (277.0, 34.0), "inner": (326.0, 20.0), "outer": (282.0, 15.0)}
"""Mean and standard deviation of ILM to BM in each ETDRS ring, on Heidelberg scans of 906 eyes of
older women (Etheridge et al., Transl Vis Sci Technol 10(2):39, 2021)."""


def normal_range_um(subfield: str) -> tuple[float, float]:
    """Two deviations about the mean; three in a ring, whose healthy subfields differ."""
    mean, deviation = NORMAL_UM[subfield.partition("_")[0]]
    reach = (2 if subfield == "centre" else 3) * deviation
    return mean - reach, mean + reach
