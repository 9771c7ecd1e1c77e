"""The page that `predict` writes."""

import subprocess
import sys
from pathlib import Path

import pytest

import gaugecast

FORMAT_1 = sorted((Path(__file__).parents[1] / "release" / "saved" / "format_1").iterdir())

pytestmark = pytest.mark.filterwarnings("ignore:The latest")


def test_it_has_the_reports_outlook_with_its_maps_verdict_and_cautions(network, read_page, tmp_path):
    gaugecast.load(network.folder).predict(report=tmp_path / "outlook.html")
    page, (result,) = read_page(tmp_path / "outlook.html"), network.run_result.results
    assert [path.name for path in tmp_path.iterdir()] == ["outlook.html"]
    assert page.rows[1] == network.page.rows[1][:-1]
    assert [tag for tag, _ in page.tags].count("figure") == 3
    assert all(part in page.text for part in [result.verdict.headline, "The latest observation is stale"])


def test_it_cannot_replace_a_runs_report_or_a_table(network, tmp_path):
    run = gaugecast.load(network.folder)
    with pytest.raises(gaugecast.InputError, match="part of a run"):
        run.predict(report=network.folder / "report.html")
    with pytest.raises(gaugecast.InputError, match="must name a web page"):
        run.predict(report=tmp_path / "lake.csv")


@pytest.mark.slow
def test_runs_of_the_first_release_get_one_without_lightning_or_numba(read_page, tmp_path):
    commands = [["predict", f"run={run}", f"report={tmp_path / run.name}.html"] for run in FORMAT_1]
    code = f"import sys, gaugecast.cli as c; [c.main(each) for each in {commands}]"
    code += "; assert not {'lightning', 'numba', 'torchmetrics'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    for run in FORMAT_1:
        assert "The latest" in read_page(tmp_path / f"{run.name}.html").text
