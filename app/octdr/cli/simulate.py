"""`octdr simulate`"""

import csv
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

LABELS = {
    "healthy": ("no_dr", ""),
    "early_dr": ("dr", "dr_without_oedema"),
    "oedema": ("dr", "dr_with_oedema"),
    "subclinical": ("dr", "subclinical"),
    "mild_moderate": ("dr", "mild_moderate"),
}
"""The manifest's diagnosis and grade for a condition; the rest are `other`."""


def simulate(
    out: Annotated[Path, Argument(help="A new or empty folder.")],
    count: Annotated[int, Option(min=1, help="Scans of each condition.")] = 1,
    seed: Annotated[int, Option(min=0, help="The first scan's seed.")] = 0,
    graded: Annotated[
        bool, Option("--graded", help="Write healthy, subclinical and mild_moderate eyes instead.")
    ] = False,
) -> None:
    """Write synthetic scans of each condition, their exact boundaries, and a manifest."""
    from octdr import simulation
    from octdr.simulation.grades import Stage, simulate_stage
    from octdr.training.drawn import write_drawn_scan

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadParameter(
            f"{out} is not empty. Name a new folder, so that nothing is overwritten."
        )
    conditions: list[Stage | simulation.Condition] = [*(Stage if graded else simulation.Condition)]
    out.mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", newline="") as manifest:
        rows = csv.writer(manifest)
        rows.writerow(["path", "patient", "site", "diagnosis", "grade", "detail"])
        for index, condition in enumerate(conditions * count):
            name = f"{condition}_{index // len(conditions)}"
            if isinstance(condition, Stage):
                scan = simulate_stage(seed + index, condition)
            else:
                scan = simulation.simulate(seed + index, condition)
            write_drawn_scan(scan, out / f"{name}.png")
            rows.writerow(
                [f"{name}.png", name, "simulated", *LABELS.get(condition, ("other", "")), condition]
            )
    print(f"Wrote {index + 1} simulated scans to {out}.")
