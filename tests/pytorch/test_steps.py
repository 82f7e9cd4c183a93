"""Eager loops: what they launch, plan and keep, and that they train as on the CPU."""

import copy

import psutil
import pytest
import torch
from matching import DEVICE, assert_matches, check, counting
from tiers import cases
from torch import nn
from torch.nn import functional

import clearwing


def conv_net():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 8, 3, padding=1), nn.Hardswish(), nn.AdaptiveAvgPool2d(1)),
        *(nn.Flatten(), nn.Linear(8, 4)),
    )


def perceptron():
    return nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 1))


def trainer(model, optimizer=None):
    """Return a function that takes a step on a fresh batch, and never reads the loss."""
    optimizer = optimizer or torch.optim.Adam(model.parameters())
    device = next(model.parameters()).device

    def step():
        x = torch.randn(8, 16).to(device)
        optimizer.zero_grad()
        functional.mse_loss(model(x), x[:, :1]).backward()
        optimizer.step()

    return step


def assert_steady(turn):
    """Each turn is one plan, and leaves nothing more behind than the last did."""
    for _ in range(6):
        turn()
    before = clearwing.stats()
    for _ in range(10):
        turn()
    grown = {name: value - before[name] for name, value in clearwing.stats().items()}
    assert (grown["plans_run"], grown["plans_made"], grown["compiles"]) == (10, 0, 0)
    assert (grown["bytes_in_use"], grown["ops_pending"], grown["bytes_to_host"]) == (0, 0, 0)


def test_a_loop_that_reads_nothing_runs_step_by_step():
    model = perceptron().to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 100)
    step = trainer(model, optimizer)
    assert_steady(lambda: (step(), schedule.step()))


def test_so_does_one_with_no_optimizer():
    model = perceptron().to(DEVICE)

    def turn():
        model.zero_grad()
        model(torch.randn(8, 16).to(DEVICE)).sum().backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.01 * parameter.grad

    assert_steady(turn)


@torch.no_grad()
def test_so_does_one_that_only_evaluates():
    model = nn.Sequential(*(layer for _ in range(64) for layer in (nn.Linear(16, 16), nn.Tanh())))
    model, total = model.to(DEVICE), torch.zeros(16, device=DEVICE)
    assert_steady(lambda: total.add_(model(torch.randn(8, 16).to(DEVICE)).sum(0)))


def test_memory_is_flat_over_5000_steps():
    step = trainer(perceptron().to(DEVICE))
    # Uploads go round a ring, whose pages count only once they have been written.
    for _ in range(1024):
        torch.ones(8192).to(DEVICE).sum().item()

    def after(count):
        for _ in range(count):
            step()
        torch.opencl.synchronize()
        return clearwing.stats()["bytes_reserved"], psutil.Process().memory_info().rss

    (device, host), (device_later, host_later) = after(500), after(5000)
    assert device_later <= device
    assert host_later - host < 2 << 20


def test_what_is_overwritten_after_a_backward_pass_is_not_kept():
    torch.ones(2, device=DEVICE, requires_grad=True).sum().backward()
    used = clearwing.stats()["bytes_in_use"]
    for _ in range(100):
        torch.ones(1 << 18).to(DEVICE).mul_(2)
    assert clearwing.stats()["bytes_in_use"] - used < 10 << 20


def test_an_update_happens_in_place():
    weights = torch.randn(1 << 20).to(DEVICE).requires_grad_()
    optimizer = torch.optim.Adam([weights])
    weights.grad = torch.randn(1 << 20).to(DEVICE)
    optimizer.step()
    used = clearwing.stats()["bytes_in_use"]
    torch.opencl.reset_peak_memory_stats()
    with counting() as grown:
        optimizer.step()
    assert grown["launches"] == 1
    assert clearwing.stats()["peak_bytes"] == used


def test_an_update_spares_a_clone_of_the_weights():
    model = perceptron().to(DEVICE)
    step = trainer(model)
    step()
    expected, kept = copy.deepcopy(model).cpu().state_dict(), copy.deepcopy(model.state_dict())
    step()
    assert_matches(kept, expected, atol=0, rtol=0)
    assert not torch.equal(kept["0.weight"], model[0].weight)


def test_eager_ops_fuse():
    x = torch.randn(64, 64).to(DEVICE)
    with counting() as grown:
        (torch.where(x > 0, x.sin(), x * 2).add_(1).t().clamp(max=1.5) / 3).t().cpu()
    assert grown["launches"] == 1


def trained(model, device, layout, read_early):
    model = copy.deepcopy(model).to(device, memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    generator = torch.Generator().manual_seed(0)
    for _ in range(3):
        images = torch.randn(4, 3, 16, 16, generator=generator).to(device, memory_format=layout)
        with counting() as grown:
            optimizer.zero_grad()
            loss = functional.cross_entropy(model(images), torch.arange(4, device=device))
            if read_early:
                loss.item()
            loss.backward()
            optimizer.step()
    return model.state_dict(), grown


@cases("read_early", [False], long=[True])
def test_channels_first_costs_only_a_copy_of_the_batch(read_early):
    model = conv_net()
    expected, _ = trained(model, "cpu", torch.contiguous_format, read_early)
    first, last = (
        trained(model, DEVICE, layout, read_early)
        for layout in (torch.contiguous_format, torch.channels_last)
    )
    assert_matches(first[0], expected)
    assert_matches(last[0], expected)
    assert first[0]["4.weight"].is_contiguous()
    copies = 1 + read_early
    assert first[1]["launches"] <= last[1]["launches"] + copies
    assert first[1]["bytes_written"] <= last[1]["bytes_written"] + copies * 4 * 3 * 16 * 16 * 4


@pytest.mark.parametrize(
    ("read_early", "dtype"),
    [(False, torch.float32), (True, torch.float32), (False, torch.bfloat16)],
)
def test_attention_stores_no_scores(read_early, dtype):
    parts = [torch.randn(1, 2, 512, 16).to(DEVICE, dtype).requires_grad_() for _ in range(3)]
    with counting() as grown:
        loss = functional.scaled_dot_product_attention(*parts, dropout_p=0.1, is_causal=True).sum()
        if read_early:
            loss.item()
        loss.backward()
        torch.opencl.synchronize()
    assert grown["bytes_written"] < 2 * 512 * 512 * dtype.itemsize


@pytest.mark.parametrize("tokens", [16, 64])
def test_attention_keeps_scores_that_16_bits_cannot_hold(tokens):
    query, key, value = torch.randn(3, 1, 2, tokens, 16).half()
    query[..., 0] = key[..., 0] = 300
    got = functional.scaled_dot_product_attention(*(x.to(DEVICE) for x in (query, key, value)))
    exact = functional.scaled_dot_product_attention(query.double(), key.double(), value.double())
    assert_matches(got, exact.half(), atol=0.02, rtol=0)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_attention_gives_a_gradient_for_each_sample():
    def loss(x):
        return functional.scaled_dot_product_attention(x, x, x).square().sum()

    x, each = torch.randn(3, 1, 2, 4, 8), torch.vmap(torch.func.grad(loss))
    assert_matches(each(x.to(DEVICE)), each(x), atol=1e-4, rtol=1e-4)


def test_attention_drops_the_same_weights_in_its_gradient():
    query, key = torch.randn(2, 1, 1, 64, 64).to(DEVICE)
    value = torch.eye(64, device=DEVICE)[None, None].requires_grad_()
    weights = functional.scaled_dot_product_attention(query, key, value, dropout_p=0.25)
    pull = torch.randn(1, 1, 64, 64)
    weights.backward(pull.to(DEVICE))
    assert_matches(value.grad, weights.detach().cpu().mT @ pull)
    assert (weights == 0).float().mean().item() == pytest.approx(0.25, abs=0.03)


@cases("kind", ["additive"], long=["bool", "none"])
def test_grouped_attention_matches_under_a_mask_that_hides_a_row(kind):
    seen = torch.rand(2, 1, 50, 60) > 0.3
    seen[0, 0, 7] = False
    masks = {"bool": seen, "additive": torch.randn(50, 60).where(seen, -torch.inf), "none": None}

    def attend(query, key, value):
        mask = masks[kind] if kind == "none" else masks[kind].to(query.device)
        return functional.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)

    check(attend, torch.randn(2, 4, 50, 8), torch.randn(2, 2, 60, 8), torch.randn(2, 2, 60, 8))


@cases("layer", [nn.LSTM], long=[nn.GRU, nn.RNN])
def test_a_recurrent_layer_matches(layer):
    check(layer(6, 8, num_layers=2, bidirectional=True, batch_first=True), torch.randn(3, 5, 6))
