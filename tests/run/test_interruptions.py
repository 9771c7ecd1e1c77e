import signal
import subprocess
import sys
import time
from contextlib import nullcontext

import pytest
from pandas.testing import assert_frame_equal

import gaugecast
from gaugecast.run.folder import locked
from gaugecast.training.member import Member
from gaugecast.tuning.journal import Journal

SETTINGS = {"target": "level", "model": {"name": "clstm", "epochs": 6}}


def assert_same_run(found, expected):
    for name in ("trials", "hindcast", "forecast"):
        assert_frame_equal(getattr(found, name), getattr(expected, name), check_exact=True)


@pytest.fixture
def interrupted(train, lake, tmp_path, monkeypatch):
    """A run whose disk filled up in the middle of a line of its journal."""

    def run(search, lines):
        add, written = Journal.add, []

        def failing(journal, results):
            add(journal, results)
            written.append(results)
            if len(written) == lines:
                journal.path.write_bytes(journal.path.read_bytes()[:-9])
                raise OSError(28, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(Journal, "add", failing)
            train(lake, **SETTINGS, search=search, output=tmp_path / "run")
        return tmp_path / "run"

    return run


@pytest.mark.parametrize("name", ["ga", "sparrow", "strider", "tpe"])
@pytest.mark.slow
def test_a_resumed_search_equals_an_unbroken_one(train, lake, interrupted, name):
    search = {"name": name, "population": 6, "generations": 6, "folds": 1}
    folder = interrupted(search, lines=10 if name != "tpe" else 12)
    with pytest.raises(gaugecast.InputError, match="has not finished"):
        gaugecast.load(folder)
    assert_same_run(train(lake, resume=folder), train(lake, **SETTINGS, search=search))


@pytest.mark.slow
def test_resuming_is_refused_on_changed_data_other_settings_and_a_busy_folder(train, lake, interrupted):
    folder = interrupted("none", lines=1)
    with pytest.raises(gaugecast.InputError, match="has changed since"):
        train(lake + 1, resume=folder)
    with pytest.raises(gaugecast.InputError, match="seed cannot be given"):
        train(lake, resume=folder, seed=3)
    with locked(folder), pytest.raises(gaugecast.InputError, match="Another process"):
        train(lake, resume=folder)
    finished = (train(lake, resume=folder).folder / "run.json").read_bytes()
    assert (train(lake, resume=folder).folder / "run.json").read_bytes() == finished


@pytest.mark.filterwarnings("ignore:Each trial")
@pytest.mark.parametrize("trainer", [{}, {"accumulate_grad_batches": 2}], ids=["cohort", "own_trainer"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_inside_a_fit_reaches_the_callers_handler(train, lake, monkeypatch, trainer, stop):
    def handler(*_):
        if stop == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(stop)

    def signalled(*arguments):
        if not received:
            signal.raise_signal(stop)
        return close_epoch(*arguments)

    received, close_epoch, before = [], Member.close_epoch, signal.signal(stop, handler)
    monkeypatch.setattr(Member, "close_epoch", signalled)
    model = {"name": "mlp", "epochs": 2, "ensemble": 1}
    try:
        with pytest.raises(KeyboardInterrupt) if stop == signal.SIGINT else nullcontext():
            train(lake[:200], target="level", model=model, trainer=trainer | {"fused": False})
    finally:
        after = signal.signal(stop, before)
    assert after is handler
    assert received == [signal.SIGTERM] * (stop == signal.SIGTERM)


@pytest.mark.slow
def test_a_run_survives_ctrl_c_sigterm_and_a_kill(tmp_path):
    command = [sys.executable, "-m", "gaugecast", "train"]
    settings = ["data=spi", "search.population=10", "search.generations=12", "report=false"]
    subprocess.run([*command, *settings, "output=whole"], cwd=tmp_path, check=True, capture_output=True)
    journal = tmp_path / "broken" / "unfinished" / "scores.jsonl"
    for arguments, lines, stop in [
        ([*settings, "output=broken"], 4, signal.SIGINT),
        (["resume=broken"], 7, signal.SIGTERM),
        (["resume=broken"], 9, signal.SIGKILL),
    ]:
        process = subprocess.Popen([*command, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True)
        while process.poll() is None and not (
            journal.exists() and journal.read_bytes().count(b"\n") >= lines
        ):
            time.sleep(0.02)
        process.send_signal(stop)
        message = process.communicate()[1]
        assert process.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
        assert "Traceback" not in message
        assert stop == signal.SIGKILL or "resume=broken" in message
    subprocess.run([*command, "resume=broken"], cwd=tmp_path, check=True, capture_output=True)
    assert_same_run(gaugecast.load(tmp_path / "broken"), gaugecast.load(tmp_path / "whole"))
