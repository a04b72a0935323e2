from octdr.cli import terminal


def test_progress_is_logged_on_the_way_and_the_total_once(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "LOGGED_PROGRESS_S", -1)
    with terminal.Terminal(total=2, resumed=0, json=False, table=True) as shown:
        shown.count("no_dr")
        shown.count("dr")
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["1 of 2 files: 1 no_dr.", "2 of 2 files: 1 no_dr, 1 dr."]
