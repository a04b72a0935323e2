"""The reports' words and colours, handed to the page so that the two never disagree."""

import json
from dataclasses import asdict

from octdr.reporting import palette, wording
from octdr.result import Outcome


def as_json() -> str:
    return json.dumps(
        {
            "status": wording.STATUS,
            "verdicts": _coloured(wording.VERDICTS),
            "visitVerdicts": _coloured(wording.VISIT_VERDICTS),
            "changes": wording.CHANGES,
            "urgentAction": wording.URGENT_ACTION,
            "exportAction": wording.EXPORT_ACTION,
            "exportProblems": wording.EXPORT_PROBLEMS,
            "reasons": wording.REASONS,
            "findings": {
                code: {"name": name, "colour": palette.LESIONS.get(code)}
                for code, name in wording.FINDINGS.items()
            },
            "noFindings": wording.NO_FINDINGS,
            "places": {json.dumps(central): words for central, words in wording.PLACES.items()},
            "normalCentre": wording.NORMAL_CENTRE_UM,
            "parameters": wording.PARAMETERS,
            "abnormal": wording.ABNORMAL,
            "mapCaption": wording.MAP_CAPTION,
            "mapShades": palette.MAP_SHADES,
            "mapRange": palette.MAP_RANGE_UM,
            "tintEnds": wording.TINT_ENDS,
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


def _coloured(verdicts: dict[Outcome, wording.Verdict]) -> dict[Outcome, object]:
    return {
        outcome: asdict(verdict) | {"colour": palette.OUTCOMES[outcome]}
        for outcome, verdict in verdicts.items()
    }
