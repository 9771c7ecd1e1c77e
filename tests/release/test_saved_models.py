"""What users saved with a release opens in every later one."""

import hashlib
import json
import shutil
from pathlib import Path
from runpy import run_path

import pandas as pd
import pytest

import gaugecast
from gaugecast.discovery import files_beside, subclass_in
from gaugecast.models.network import Network

SAVED = Path(__file__).parent / "saved"
each_saved_run = pytest.mark.parametrize(
    "folder", sorted(SAVED.glob("*/*")), ids=lambda path: f"{path.parent.name}-{path.name}"
)


@pytest.mark.filterwarnings("ignore:The latest")
@each_saved_run
def test_a_saved_model_gives_its_forecast(folder):
    run = gaugecast.load(folder)
    # Another kind of CPU rounds differently.
    pd.testing.assert_frame_equal(run.predict()[list(run.forecast)], run.forecast, rtol=1e-4, atol=1e-4)


@each_saved_run
@pytest.mark.slow
def test_a_refit_on_the_same_data_gives_the_saved_forecast(folder, train, tmp_path):
    recipes = run_path(str(SAVED.with_name("make_saved_models.py")))["recipes"]
    data, settings = recipes(tmp_path)[folder.name]
    again = train(data, refit=folder, predictors=settings.get("predictors", ()))
    assert again.trials.empty
    # A refit infers the bounds anew, so its bands may differ.
    found, saved = (run.forecast.loc[:, :"forecast"] for run in (again, gaugecast.load(folder)))
    if folder.name in ("auto", "boosting") or "p_extremely_dry" in again.forecast:
        # Simple forecasts now join a blend, a drought index is read from paths of rain, and scikit-learn's
        # random draws change with its version.
        band = gaugecast.load(folder).forecast.eval("q95 - q05")
        assert ((found["forecast"] - saved["forecast"]).abs() < 0.2 * band).all()
    else:
        pd.testing.assert_frame_equal(found, saved, rtol=1e-3, atol=1e-3)


def test_a_model_of_every_network_is_kept():
    kept = {
        network.name
        for folder in SAVED.glob("*/*")
        for member in gaugecast.load(folder).model.forecaster.members
        for network in member.networks
    }
    assert kept == {name for name in files_beside(Network) if subclass_in(Network, name)} - {"external"}


@pytest.mark.filterwarnings("ignore:The latest")
def test_the_short_name_hj633_in_format_1_means_the_edition_of_2012(train, tmp_path):
    # Release 0.1.0 kept the name as it was typed in the settings, and the full name beside the grades.
    folder = shutil.copytree(SAVED / "format_1" / "oif_elman", tmp_path / "run")
    config, outline = folder / "config.yaml", folder / "model" / "model.json"
    config.write_text(config.read_text().replace("china_api_2001", "HJ-633"))
    saved = json.loads(outline.read_text())
    saved["model"]["data"]["aqi"], saved["model"]["grading"]["scheme"] = "HJ-633", "china_hj633_2012"
    content = json.dumps(saved["model"]).encode() + outline.with_name("arrays.safetensors").read_bytes()
    outline.write_text(json.dumps(saved | {"sha256": hashlib.sha256(content).hexdigest()}))

    air = run_path(str(SAVED.with_name("make_saved_models.py")))["air"]()
    old, refitted = gaugecast.load(folder), train(air, refit=folder)
    for run in (old, refitted):
        assert run.model.data.aqi == run.model.forecaster.target.scheme == "china_hj633_2012"
    assert refitted.model.forecaster.target.classes.edges[:2] == pytest.approx((50, 150))
