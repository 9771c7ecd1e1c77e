import pickle

import pytest
import torch
from lightning import LightningModule

from gaugecast import InputError
from gaugecast.instantiate import instantiate

pytestmark = pytest.mark.filterwarnings("error")
ADAM = {"_target_": "torch.optim.Adam", "_partial_": True, "lr": 0.5}
SOURCE = """
import torch
from lightning import LightningModule

class Holder(LightningModule):
    def __init__(self, part):
        super().__init__()
        self.part = part

def make_loss():
    return torch.nn.HuberLoss()

def refuse():
    raise ValueError("the width is odd") from KeyError("width")
"""


@pytest.fixture
def build(tmp_path, monkeypatch):
    (tmp_path / "parts.py").write_text(SOURCE, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return lambda **part: instantiate({"_target_": "parts.Holder", "part": part}, LightningModule).part


def test_a_nested_target_may_be_a_layer_a_factory_or_a_class(build):
    assert isinstance(build(_target_="torch.nn.ReLU"), torch.nn.ReLU)
    assert isinstance(build(_target_="parts.make_loss"), torch.nn.HuberLoss)
    assert build(_target_="hydra.utils.get_class", path="torch.nn.GELU") is torch.nn.GELU


def test_a_partial_at_any_depth_survives_pickling(build):
    for made in (build(**ADAM), build(optimizers=[ADAM])["optimizers"][0]):
        assert pickle.loads(pickle.dumps(made))([torch.ones(1)]).defaults["lr"] == 0.5


def test_a_target_that_is_not_recursive_gets_its_settings_unbuilt(build):
    assert build(_target_="parts.Holder", _recursive_=False, part=ADAM).part == ADAM


@pytest.mark.parametrize(
    ("target", "message"), [("parts.refuse", "the width is odd"), ("nowhere.Part", "nowhere")]
)
def test_a_part_that_fails_is_explained(build, target, message):
    with pytest.raises(InputError, match=f"parts.Holder cannot be built: .*{message}"):
        build(_target_=target)
