"""Autocast has CUDA's rules and cache, and GradScaler skips the steps that overflow."""

import pytest
import torch
from matching import DEVICE, assert_matches
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from clearwing.torch import _autocast, _backend

# Each takes a square in float32 and one in the lower dtype, and says if its result has the lower.
RULES = [
    (lambda x, h: x @ x, True),
    (lambda x, h: functional.linear(h, x, x[0]), True),
    (lambda x, h: functional.conv2d(x[None, None], x[None, None]), True),
    (lambda x, h: torch.einsum("ij,jk", x, h), True),
    (lambda x, h: functional.scaled_dot_product_attention(*[x[None, None]] * 3), True),
    (lambda x, h: h.exp(), False),
    (lambda x, h: h**2, False),
    (lambda x, h: functional.layer_norm(h, (4,), x[0]), False),
    (lambda x, h: functional.mse_loss(h, h), False),
    (lambda x, h: h.norm(), False),
    (lambda x, h: h.softmax(0), False),
    (lambda x, h: h.sum(), False),
    (lambda x, h: h.cumsum(0), False),
    (lambda x, h: h.sum(dtype=h.dtype), True),
    (lambda x, h: h.softmax(0, h.dtype), True),
    (lambda x, h: torch.dot(h[0], x[0]), False),
    (lambda x, h: torch.addcmul(h, h, h), True),
    (lambda x, h: h.relu(), True),
    (lambda x, h: x.relu(), False),
]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_results_have_the_dtypes_of_cudas_rules(dtype):
    x = torch.ones(4, 4).to(DEVICE)
    lower, host = x.to(dtype), torch.ones(4, 4)
    with torch.autocast(DEVICE, dtype):
        dtypes = [function(x, lower).dtype for function, _ in RULES]
        assert (host @ host).dtype == torch.float32 and x.long().sum().dtype == torch.int64
        assert (x.double() @ x.double()).dtype == torch.float64
        with torch.autocast(DEVICE, enabled=False):
            assert (x @ x).dtype == torch.float32
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            functional.binary_cross_entropy(x, x)
    assert dtypes == [dtype if is_lower else torch.float32 for _, is_lower in RULES]


def test_every_op_in_the_tables_has_a_rule_on_cuda():
    names = {op.overloadpacket.__name__ for op in _backend.ops_with_kernel("AutocastCUDA")}
    assert set(_autocast._RULES) <= names


class Casts(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, op, types, arguments=(), named=None):
        self.count += op is torch.ops.aten._to_copy.default
        return op(*arguments, **named or {})


@pytest.mark.parametrize(("is_cached", "casts"), [(True, 1), (False, 3)])
def test_a_weight_is_cast_once_in_a_region(is_cached, casts):
    weight = torch.ones(4, 4).to(DEVICE).requires_grad_()
    x = torch.ones(4, 4).half().to(DEVICE)
    for value in (4, 8):
        with Casts() as seen, torch.autocast(DEVICE, cache_enabled=is_cached):
            with torch.no_grad():
                x @ weight
            with torch.autocast(DEVICE):
                pass
            results = x @ weight, x @ weight
        assert seen.count == casts and results[1].requires_grad
        assert results[1].tolist() == [[value] * 4] * 4
        weight.data *= 2


def test_scaled_training_matches_the_cpu_and_skips_an_overflow():
    def train(device):
        torch.manual_seed(0)
        model = nn.Linear(4, 4).to(device)
        x = torch.randn(8, 4).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        scaler = torch.amp.GradScaler(device, 2.0**24, backoff_factor=2.0**-12, growth_interval=2)
        scales = []
        for _ in range(4):
            optimizer.zero_grad()
            with torch.autocast(device, torch.float16):
                loss = functional.mse_loss(model(x), x)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert scales == [4096, 4096, 8192, 8192]
        return model.weight, model.bias

    assert_matches(train(DEVICE), train("cpu"), rtol=0, atol=2e-4)
