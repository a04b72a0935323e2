"""That the benchmarks measure the right thing. No test depends on a time."""

import json

from benchmarks.interfaces import Case, Python, command_line, one_worker
from benchmarks.timing import Target, print_targets
from tests.scans import simulated_png


def test_the_three_interfaces_are_asked_for_the_same_work(tmp_path):
    case = Case(tmp_path / "scan.png", {"include": "boundaries"})
    case.path.write_bytes(simulated_png())
    with one_worker() as http:
        answers = Python()(case).model_dump_json(), http(case), command_line(case)
    first, *others = (json.loads(answer)["boundaries"] for answer in answers)
    assert first
    assert others == [first, first]


def test_a_figure_on_the_limit_meets_only_a_target_that_includes_it(capsys):
    print_targets([Target("x", 3.0, word, 3) for word in ("at least", "at most", "under")])
    rows = capsys.readouterr().out.splitlines()[-3:]
    assert [row.split()[-2] for row in rows] == ["met", "met", "missed"]
