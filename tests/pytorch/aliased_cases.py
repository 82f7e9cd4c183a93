"""What a program that was written for CUDA does. test_alias.py runs these under `clearwing run`."""

import copy
import io
import json
import pickle
import threading
from unittest import mock

import pytest
import torch
from torch import nn

SPELLINGS = ["cuda", "cuda:0", torch.device("cuda"), torch.device("cuda", 0), 0, "opencl"]


def is_there(tensor):
    return tensor.is_opencl and tensor.is_cuda and tensor.device == torch.device("cuda:0")


@pytest.mark.parametrize("device", SPELLINGS, ids=repr)
def test_every_way_to_place_a_tensor(device):
    host = torch.ones(2)
    there = host.to(device)
    made = [
        there,
        host.to(device=device, dtype=torch.int32),
        host.to(device, torch.float16, non_blocking=True),
        host.cuda(device),
        host.type_as(there),
        host.new_ones(2, device=device),
        host.new_tensor([1, 1], device=device),
        torch.tensor([1, 1], device=device),
        torch.as_tensor(host.numpy(), device=device),
        torch.asarray([1, 1], device=device),
        torch.ones(2, device=device),
        torch.full((2,), 1, device=device),
        torch.ones_like(host, device=device),
        torch.ones_like(there, device=device),
        torch.randint(1, 2, (2,), device=device, generator=torch.Generator(device)),
        torch.arange(2, device=device) * 0 + 1,
        nn.LayerNorm(2, device=device).weight,
        nn.LayerNorm(2).to(device).weight,
        nn.LayerNorm(2).cuda(device).weight,
        nn.LayerNorm(2, device="meta").to_empty(device=device).weight.data.fill_(1),
    ]
    assert [index for index, x in enumerate(made) if not is_there(x) or x.tolist() != [1, 1]] == []
    assert there.to(device) is there is there.cuda() and not host.is_cuda
    assert nn.utils.rnn.pack_sequence([host]).to(device).is_cuda
    assert torch.UntypedStorage(2, device=device).is_cuda and host.untyped_storage().cuda().is_cuda


def test_a_lazy_module_moves_before_it_has_weights():
    there = torch.ones(3).cuda()
    assert is_there(nn.LazyLinear(2).to("cuda")(there)) and is_there(nn.LazyLinear(2).cuda()(there))
    assert nn.LazyLinear(2).to("cpu", torch.float64)(there.cpu().double()).is_cpu


def test_a_default_device():
    with torch.device("cuda"):
        assert is_there(torch.zeros(2)) and is_there(torch.tensor([1]))
    torch.set_default_device("cuda")
    try:
        assert is_there(nn.Linear(2, 2).weight) and torch.get_default_device().type == "cuda"
        assert torch.cuda.get_rng_state().is_cpu
    finally:
        torch.set_default_device(None)
    assert torch.zeros(2).is_cpu


def test_another_thread_has_the_alias():
    made = []
    thread = threading.Thread(target=lambda: made.append(torch.ones(2, device="cuda")))
    thread.start()
    thread.join()
    assert is_there(made[0]) and not torch.overrides._get_current_function_mode_stack()


def test_a_device_answers_to_both_names():
    device = torch.ones(1).cuda().device
    assert type(device) is torch.device and isinstance(device, torch.device | str)
    assert device.type == "cuda" and device.type == "opencl" and device.type != "cpu"
    assert device.type in {"cuda", "xpu"} and not device.type != "opencl"  # noqa: SIM202
    assert f"{device}" == "cuda:0" and json.dumps(device.type) == '"cuda"'
    assert torch.device(device.type, 0) == torch.device(str(device)) == device
    assert pickle.loads(pickle.dumps(device)) == copy.deepcopy(device) == device
    assert torch.device("cpu").type == "cpu" and torch.device(type="cuda").index is None
    with pytest.raises(RuntimeError, match="Invalid device string"):
        torch.device("cuda:first")
    with pytest.raises(ValueError, match="no device 1"):
        torch.ones(1, device="cuda:1")


def test_the_old_types():
    made = torch.cuda.FloatTensor([1, 2]), torch.tensor([1, 2]).type(torch.cuda.FloatTensor)
    made += (torch.tensor([1, 2]).type(made[0].type()),)
    assert all(isinstance(x, torch.cuda.FloatTensor) and x.tolist() == [1, 2] for x in made)
    assert made[0].type() == "torch.cuda.FloatTensor" and made[0].type(torch.LongTensor).is_cpu
    assert torch.cuda.LongTensor(2, 3).shape == (2, 3)
    assert not isinstance(torch.ones(1), torch.cuda.FloatTensor)
    torch.set_default_tensor_type("torch.cuda.FloatTensor")
    try:
        assert is_there(torch.zeros(1))
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)
    assert torch.zeros(1).is_cpu


def test_the_module_and_the_flags():
    assert torch.cuda.is_available() and torch.cuda.device_count() == 1
    assert torch.cuda.get_device_name("cuda") == torch.opencl.get_device_name()
    x = torch.ones(1024).cuda()
    with torch.cuda.device("cuda:0"), torch.cuda.device_of(x), torch.cuda.nvtx.range("work"):
        assert torch.cuda.memory.memory_allocated("cuda") >= 4096
    torch.cuda.manual_seed(3)
    assert torch.opencl.initial_seed() == torch.cuda.default_generators[0].initial_seed() == 3
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, deterministic=True):
        assert torch.backends.cudnn.benchmark and not torch.backends.cudnn.is_available()
    torch.backends.cuda.matmul.allow_tf32 = False
    assert nn.GRU(2, 2).cuda()(x[:2].view(1, 2))[0].is_cuda
    assert nn.DataParallel(nn.Linear(2, 2).cuda())(torch.ones(1, 2)).is_cuda


def test_graphs_are_refused_unless_the_code_can_stand_for_them():
    layer = nn.Linear(2, 2).cuda()
    assert torch.cuda.make_graphed_callables(layer, (torch.ones(2).cuda(),)) is layer
    with pytest.raises(NotImplementedError, match="no CUDA graphs"):
        torch.cuda.CUDAGraph()


class Widened(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
    def forward(context, x):
        return x @ x


@pytest.mark.filterwarnings("error::UserWarning", "ignore::FutureWarning")
def test_mixed_precision():
    layer, x = nn.Linear(2, 2).cuda(), torch.ones(2, 2).cuda()
    for region in (
        torch.autocast("cuda"),
        torch.autocast(x.device.type),
        torch.cuda.amp.autocast(),
    ):
        with region:
            assert layer(x).dtype == torch.float16 and torch.is_autocast_enabled()
            assert Widened.apply(x.half()).dtype == torch.float32
            with torch.autocast("cuda", torch.bfloat16):
                assert layer(x).dtype == torch.get_autocast_dtype("cuda") == torch.bfloat16
        assert layer(x).dtype == torch.float32 and not torch.is_autocast_enabled("cuda")
    for scaler in (torch.amp.GradScaler("cuda"), torch.cuda.amp.GradScaler()):
        assert scaler.scale(x).tolist() == [[65536] * 2] * 2
        scaler.update(x[0, 0])
        assert scaler.get_scale() == 1


def test_the_state_of_autocast_is_set_by_keywords_too():
    for enabled in (True, False):
        torch.set_autocast_enabled(enabled=enabled, device_type="cuda")
        assert torch.is_autocast_enabled("opencl") == enabled


def saved(value):
    torch.save(value, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def test_checkpoints():
    there = torch.ones(2).cuda()
    for where in ("cuda", "cuda:0", torch.device("cuda"), {"cpu": "cuda:0"}, lambda s, _: s.cuda()):
        assert is_there(torch.load(saved(torch.ones(2)), map_location=where))
    assert is_there(torch.load(saved(there)))
    assert torch.load(saved(there), map_location={"cuda:0": "cpu"}).is_cpu
    with mock.patch("torch.serialization.location_tag", return_value="cuda:0"):
        assert is_there(torch.load(saved(torch.ones(2))))
    file = saved([there, there.device, there.device.type])
    assert b"opencl" not in file.getvalue() and b"clearwing." not in file.getvalue()[:300]
    assert torch.load(file)[1:] == [there.device, "cuda"]


def shifted(x: torch.Tensor, device: torch.device) -> torch.Tensor:
    y = x.to(device) + torch.tensor([1.0], device=x.device) + torch.zeros(1, device="cuda")
    return y if x.device != torch.device("cpu") else -y


class Moving(nn.Module):
    def forward(self, x):
        return x.to("cuda") + torch.zeros_like(x).cuda() + torch.tensor([1.0], device="cuda")


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torchscript_knows_the_wrapped_functions():
    x = torch.ones(2).cuda()
    assert torch.jit.script(shifted)(x, x.device).tolist() == [2, 2]


def test_fx_and_pickle_know_the_wrapped_functions():
    x = torch.ones(2).cuda()
    traced = torch.fx.symbolic_trace(Moving())
    assert traced(x.cpu()).tolist() == pickle.loads(pickle.dumps(traced))(x).tolist() == [2, 2]
    for function in (torch.zeros, torch.tensor, torch.from_dlpack):
        assert pickle.loads(pickle.dumps(function)) is function
