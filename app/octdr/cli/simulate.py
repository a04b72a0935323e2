"""`octdr simulate`"""

import csv
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

PARALLEL_SCANS = 50
"""Fewer are written before worker processes would have started."""
HEADER = ["path", "patient", "site", "diagnosis", "grade", "detail"]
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
    from octdr.training.running import Runner

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadParameter(
            f"{out} is not empty. Name a new folder, so that nothing is overwritten."
        )
    conditions: list[Stage | simulation.Condition] = [*(Stage if graded else simulation.Condition)]
    folder = out.resolve()  # A worker keeps the working directory that it started in.

    def write_scan(index: int) -> list[str]:
        """Returns its row of the manifest."""
        number, kind = divmod(index, len(conditions))
        condition, name = conditions[kind], f"{conditions[kind]}_{number}"
        if isinstance(condition, Stage):
            scan = simulate_stage(seed + index, condition)
        else:
            scan = simulation.simulate(seed + index, condition)
        write_drawn_scan(scan, folder / f"{name}.png")
        return [f"{name}.png", name, "simulated", *LABELS.get(condition, ("other", "")), condition]

    out.mkdir(parents=True, exist_ok=True)
    indices = range(count * len(conditions))
    if len(indices) < PARALLEL_SCANS:
        rows = [write_scan(index) for index in indices]
    else:
        rows = Runner().map("Simulating", write_scan, [(index,) for index in indices])
    with (out / "manifest.csv").open("w", newline="") as manifest:
        csv.writer(manifest).writerows([HEADER, *rows])
    print(f"Wrote {len(rows)} simulated scans to {out}.")
