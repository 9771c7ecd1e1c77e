"""What holds for every model that is fitted without gradients."""

import json
import math
import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from safetensors.torch import load, save

from gaugecast.data.windows import Fold
from gaugecast.models.fitter import Job
from gaugecast.models.network import build_network
from gaugecast.tuning.executor import make_fitter

SETTINGS = {
    "linear": {"ridge": 0.0},
    "rbf": {"centres": 30, "width": 5.0, "ridge": 1e-6},
    "boosting": {
        "learning_rate": 0.3,
        "leaves": 6,
        "min_leaf": 5,
        "feature_share": 0.7,
        "l2": 0.0,
        "epochs": 30,
        "patience": 5,
    },
    "gmdh": {"components": None, "layers": 4, "neurons": 8, "pressure": 0.3, "train_ratio": 0.7},
    "strider_mlp": {"components": 6, "hidden_size": 3, "population": 20, "iterations": 150},
}
EVERYTHING = np.ones((2, 3), bool)
LATEST = np.array([[0, 0, 0], [1, 1, 0]], bool)


@pytest.fixture(params=SETTINGS)
def name(request):
    return request.param


def fitter(name, *folds):
    return make_fitter(name, folds)


def fit(name, fold, mask=EVERYTHING):
    return fitter(name, fold).fit([Job(SETTINGS[name], mask, seed=2**40 + 1)])[0]


def forecast(network, inputs):
    with torch.no_grad():
        return network(torch.from_numpy(inputs)).numpy()


def test_learns_from_targets_with_gaps_and_reports_its_error(name, learnable):
    fold = learnable()
    result = fit(name, fold)
    forecasts = forecast(result.network, fold.validation.inputs())
    assert forecasts.dtype == np.float32
    assert result.score < 0.6 * np.nanstd(fold.validation.targets)
    assert result.score == pytest.approx(fold.validation.rmse(forecasts), rel=1e-5)


def test_masked_inputs_reach_neither_fit_nor_forecast(name, learnable):
    fold = learnable()
    features = fold.train.features.copy()
    features[:, 2] = 50 * features[::-1, 0]
    altered = Fold(*(replace(windows, features=features) for windows in fold))
    network, inputs = fit(name, fold, LATEST).network, fold.validation.inputs()
    assert np.array_equal(network.mask, LATEST)
    np.testing.assert_allclose(
        forecast(fit(name, altered, LATEST).network, np.where(LATEST, inputs, np.float32(1e6))),
        forecast(network, inputs),
        atol=1e-6,
    )


def test_a_final_fit_is_the_scored_fit(name, learnable):
    fold = learnable()
    scored = fit(name, fold)
    rounds = {"epochs": scored.epochs, "patience": None} if scored.epochs else {}
    job = Job(SETTINGS[name] | rounds, EVERYTHING, seed=2**40 + 1)
    (final,) = fitter(name, Fold(fold.train)).fit([job])
    inputs = fold.validation.inputs()
    assert math.isnan(final.score)
    assert np.array_equal(forecast(final.network, inputs), forecast(scored.network, inputs))


def test_rebuilds_from_options_and_state_and_treats_examples_apart(name, learnable):
    fold = learnable()
    network, inputs = fit(name, fold, LATEST).network, fold.validation.inputs()
    rebuilt = build_network(network.name, network.shape, json.loads(json.dumps(network.options)))
    rebuilt.load_state_dict(load(save(network.state_dict())))
    together = forecast(network, inputs)
    assert np.array_equal(forecast(rebuilt, inputs), together)
    assert np.array_equal(np.concatenate([forecast(rebuilt, one[None]) for one in inputs[:9]]), together[:9])
    assert forecast(rebuilt, inputs[:0]).shape == (0, 2)


def test_a_result_depends_on_neither_batch_nor_threads(name, learnable):
    folds = learnable(200), learnable(300, seed=1)
    jobs = [
        Job(SETTINGS[name], mask, seed, fold)
        for mask, seed, fold in [(EVERYTHING, 1, 1), (LATEST, 2, 0), (EVERYTHING, 3, 0)]
    ]
    threads, filters = torch.get_num_threads(), list(warnings.filters)
    try:
        torch.set_num_threads(3)
        shared = fitter(name, *folds)
        scored, fitted = shared.score(jobs), shared.fit(jobs)
        assert (torch.get_num_threads(), warnings.filters) == (3, filters)
        torch.set_num_threads(1)
        alone = [fitter(name, *folds).fit([job])[0] for job in jobs]
    finally:
        torch.set_num_threads(threads)
    for one, other, searched in zip(alone, fitted, scored, strict=True):
        assert (one.score, one.epochs) == (other.score, other.epochs) == (searched.score, searched.epochs)
        torch.testing.assert_close(one.network.state_dict(), other.network.state_dict(), rtol=0, atol=0)


def awkward_problems():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 40))
    never, twice, early = (np.where(np.arange(40) < count, x, np.nan) for count in (0, 2, 30))
    return {
        "one input": (x[:, None], x + 0.1 * noise),
        "constant inputs": (np.full((40, 2), 0.3), x),
        "constant target": (np.column_stack([x, noise]), np.zeros(40)),
        "copies and flags": (np.column_stack([x, x, -2 * x, noise > 0, noise > 9, noise <= 0]), x + noise),
        "more inputs than examples": (random.normal(size=(40, 120)), x),
        "leads seldom observed": (np.column_stack([x, noise]), np.column_stack([x, never, twice, early])),
        "a lead seen only later": (np.column_stack([x, noise]), np.column_stack([x, twice[::-1]])),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("problem", awkward_problems())
def test_awkward_problems_give_sane_forecasts(name, problem, fold_of):
    fold = fold_of(*awkward_problems()[problem])
    inputs = fold.validation.inputs()
    result = fit(name, fold, np.ones(inputs.shape[1:], bool))
    assert result.score < 5
    assert result.score == pytest.approx(fold.validation.rmse(forecast(result.network, inputs)), abs=1e-5)
    assert np.isfinite(forecast(result.network, 1e6 * inputs)).all()


def test_unknown_and_impossible_settings_are_refused(name):
    kind = fitter(name)
    kind.check(SETTINGS[name])
    for wrong in [{"depth": 3}, *({key: value} for key in SETTINGS[name] for value in (-1, math.inf))]:
        with pytest.raises(ValidationError):
            kind.check(SETTINGS[name] | wrong)


@pytest.mark.slow
def test_networks_import_nothing_that_only_training_needs():
    imports = "import sys; from gaugecast.models import autoencoder, boosting, gmdh, linear, rbf, strider_mlp"
    imports += "; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", imports], capture_output=True, text=True, check=True)
    assert not {"lightning", "sklearn", "numba"} & set(modules.stdout.split())
