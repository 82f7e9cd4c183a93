"""Files of `torch.save` pass between here, plain PyTorch and CUDA."""

import io
import zipfile
from unittest import mock

import pytest
import torch
from matching import DEVICE, assert_matches
from torch import nn


@pytest.fixture
def state():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)).to(DEVICE)
    model[1].weight = model[0].weight
    optimizer = torch.optim.Adam(model.parameters())
    for parameter in model.parameters():
        parameter.grad = torch.ones(parameter.shape).to(DEVICE)
    optimizer.step()
    empty = torch.empty(0, device=DEVICE)
    return model, {
        "empty": (empty, empty[:0]),
        "host": torch.arange(3),
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "row": model[0].weight.detach()[1],
        "device": torch.device(DEVICE, 0),
    }


def test_a_checkpoint_loads_where_there_is_only_pytorch(state, program, tmp_path):
    model, checkpoint = state
    torch.save(checkpoint, tmp_path / "state.pt")
    torch.save(checkpoint, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    torch.save(model, tmp_path / "model.pt")
    result = program(f"""
        import sys, torch
        for name in ("state.pt", "old.pt"):
            state = torch.load(name, weights_only=name == "state.pt")
            assert state["model"]["1.weight"].tolist() == {model[0].weight.tolist()}
            assert state["optimizer"]["state"][0]["exp_avg"].is_cpu
            state["row"].zero_()
            assert state["model"]["0.weight"][1].tolist() == [0, 0]
        model = torch.load("model.pt", weights_only=False)
        assert model[0].weight is model[1].weight and model(torch.ones(2)).is_cpu
        print("clearwing" in sys.modules)
    """)
    assert result.stdout == "False\n"


@pytest.mark.parametrize("options", [{}, {"mmap": True}, {"weights_only": False}], ids=str)
def test_each_tensor_comes_back_where_it_was(state, tmp_path, options):
    checkpoint = state[1]
    torch.save(checkpoint, tmp_path / "state.pt")
    loaded = torch.load(tmp_path / "state.pt", **options)
    assert loaded["device"] == checkpoint["device"]
    for name in ("empty", "host", "model", "row"):
        torch.testing.assert_close(loaded[name], checkpoint[name])
    torch.testing.assert_close(loaded["optimizer"]["state"], checkpoint["optimizer"]["state"])
    loaded["row"].zero_()
    assert loaded["model"]["1.weight"][1].tolist() == [0, 0]


def saved(value):
    torch.save(value, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("where", ["cpu", {"opencl:0": "cpu"}, lambda storage, location: storage])
def test_map_location_has_the_last_word(where):
    assert torch.load(saved(torch.ones(2).to(DEVICE)), map_location=where).is_cpu


def test_a_file_of_the_cpu_or_a_later_record_is_left_to_pytorch():
    assert not any("clearwing" in name for name in zipfile.ZipFile(saved(torch.ones(2))).namelist())
    with mock.patch("clearwing.torch._checkpoints._VERSION", 2):
        file = saved(torch.ones(2).to(DEVICE))
    assert torch.load(file).is_cpu


def test_a_checkpoint_of_cuda_loads_on_the_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # a real card would come first
    with mock.patch("torch.serialization.location_tag", return_value="cuda:0"):
        first = saved(torch.arange(3))
    with mock.patch("torch.serialization.location_tag", return_value="cuda:5"):
        sixth = saved(torch.arange(3))
    assert_matches(torch.load(first), torch.arange(3))
    with pytest.raises(RuntimeError, match=r"device 5 .* map_location"):
        torch.load(sixth)
