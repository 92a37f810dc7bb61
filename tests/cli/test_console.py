from types import SimpleNamespace

from hmmocr.cli import console


def test_the_time_left_ignores_what_an_earlier_run_did(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(console, "time", clock)
    now = 0
    shown = console.Console()
    for now, step, done in (20, "MMI", 0.1), (21, "Resuming", 0.5), (81, "MMI", 0.75):  # noqa: B007
        shown.progress(step, done)
    assert capsys.readouterr().err == " 10% MMI, about 0:03:00 left\n 75% MMI, about 0:01:00 left\n"
