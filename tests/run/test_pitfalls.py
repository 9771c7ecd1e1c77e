"""Faults that the users of similar tools meet, and that no other test rules out."""

import errno
import gc
import os

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from gaugecast.training.cohort import Cohort

NETWORK = {"target": "level", "model": {"name": "lstm", "epochs": 2, "ensemble": 1}}
SEARCH = {"name": "ga", "population": 4, "generations": 2}


@pytest.mark.slow
def test_text_constant_and_nearly_empty_columns_are_named_and_change_nothing(train, lake):
    awkward = lake.assign(remark="calm", datum=5.0, broken=np.nan)
    awkward.iloc[[3, 9], -1] = 1.0, 2.0
    run = train(awkward, **NETWORK)
    assert_frame_equal(run.forecast, train(lake, **NETWORK).forecast)
    assert all(name in " ".join(run.info["notes"]) for name in ("remark", "datum", "broken"))


def test_no_cohort_outlives_its_run(train, lake):
    def alive():
        gc.collect()
        return sum(type(each) is Cohort for each in gc.get_objects())

    before = alive()
    train(lake, **NETWORK, search=SEARCH)
    assert alive() <= before


@pytest.mark.parametrize("writes", [1, 4, 8, 11, 14])
@pytest.mark.slow
def test_a_full_disk_at_any_write_leaves_a_run_that_resumes(train, lake, tmp_path, monkeypatch, writes):
    settings, left = {"target": "level", "search": SEARCH}, iter(range(writes))
    unbroken = train(lake, **settings)

    def fsync(descriptor):
        if next(left, None) is None:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 3)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk, pytest.raises(OSError, match="No space"):
        disk.setattr(os, "fsync", fsync)
        train(lake, **settings, output=tmp_path / "run")
    resumed = train(lake, resume=tmp_path / "run")
    assert_frame_equal(resumed.trials, unbroken.trials)
    assert_frame_equal(resumed.forecast, unbroken.forecast)
