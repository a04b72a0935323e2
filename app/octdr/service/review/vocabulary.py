"""The reports' words and colours, handed to the page so that the two never disagree."""

import json
from dataclasses import asdict

from octdr.reporting import palette, wording


def as_json() -> str:
    return json.dumps(
        {
            "status": wording.STATUS,
            "verdicts": {
                outcome: asdict(verdict) | {"colour": palette.OUTCOMES[outcome]}
                for outcome, verdict in wording.VERDICTS.items()
            },
            "grades": wording.GRADES,
            "layers": wording.LAYERS,
            "markers": wording.MARKERS,
            "eyes": wording.EYES,
            "fovea": {json.dumps(through): words for through, words in wording.FOVEA.items()},
            "tintStops": palette.TINT_STOPS,
            "tintOpacity": palette.TINT_OPACITY,
            "boundary": palette.BOUNDARY,
        }
    )
