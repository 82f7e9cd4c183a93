"""What goes wrong raises PyTorch's usual exception, and the program goes on."""

import signal

import pytest
import torch
from matching import DEVICE, assert_matches
from tiers import cases
from torch.nn import functional


@pytest.fixture(autouse=True)
def goes_on():
    yield
    x = torch.arange(4.0).to(DEVICE).requires_grad_()
    x.square().sum().backward()
    assert_matches(x.grad, torch.arange(4.0) * 2)


def fail(*_):
    raise KeyError("mine")


class Failing(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x * 2)
    backward = staticmethod(fail)


@pytest.mark.parametrize(
    "place", ["tensor", "node", "accumulation", "module", "function", "unpack"]
)
def test_an_error_in_the_backward_pass_arrives(place):
    x, layer = torch.ones(3, device=DEVICE, requires_grad=True), torch.nn.Tanh()
    if place == "module":
        layer.register_full_backward_hook(fail)
    with torch.autograd.graph.saved_tensors_hooks(
        torch.detach, fail if place == "unpack" else torch.detach
    ):
        y = Failing.apply(x) if place == "function" else layer(x)
    hook = {
        "tensor": y.register_hook,
        "node": y.grad_fn.register_prehook,
        "accumulation": x.register_post_accumulate_grad_hook,
    }
    if place in hook:
        hook[place](fail)
    with pytest.raises(KeyError, match="mine"):
        y.sum().backward()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x @ x,
        lambda x: x + x.t(),
        lambda x: x @ x.t().half(),
        lambda x: x.sum(2),
        lambda x: x.long().add_(0.5),
        lambda x: x[:1].expand(3, 4).add_(x),
        lambda x: functional.conv1d(x[None], x[None, :2]),
        lambda x: torch.cat([x, x.t()]),
        lambda x: x.long() // 0,
        lambda x: x.byte().clamp(min=300),
        lambda x: x.byte().clamp_min(300),
        lambda x: x.char() ** 300,
    ],
)
def test_a_bad_call_raises_as_on_the_cpu(call):
    with pytest.raises((RuntimeError, IndexError, ValueError)) as expected:
        call(torch.ones(3, 4))
    with pytest.raises(expected.type):
        call(torch.ones(3, 4).to(DEVICE))


@pytest.mark.linux_only("only an interval timer fires inside a call that holds the GIL")
def test_a_signal_interrupts_training():
    x = torch.ones(3, 3).to(DEVICE).requires_grad_()
    previous = signal.signal(signal.SIGALRM, fail)
    for turn in range(300):
        with pytest.raises(KeyError, match="mine"):
            signal.setitimer(signal.ITIMER_REAL, 1e-3 + turn * 1e-6)
            while True:
                torch.autograd.grad((x * 2).t().sum(), x)
    signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("form", ["foreach", "fused"])
def test_a_gradient_through_updated_weights_is_refused(form):
    weights = torch.ones(3, device=DEVICE, requires_grad=True)
    loss = weights.square().sum()
    loss.backward(retain_graph=True)
    torch.optim.SGD([weights], **{form: True}).step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_too_many_axes_are_refused():
    with pytest.raises(RuntimeError, match="at most 16 axes"):
        torch.ones([1] * 17).to(DEVICE)
    with pytest.raises(RuntimeError, match="at most 16 axes"):
        torch.ones(1, device=DEVICE).view([1] * 17).sin()


def test_devices_do_not_mix():
    with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
        torch.ones(3, device=DEVICE) + torch.ones(3)


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        (lambda x, index: x[index], IndexError),
        (lambda x, index: functional.embedding(index, x), IndexError),
        (lambda x, index: functional.cross_entropy(x, index), IndexError),
        (lambda x, index: x.gather(1, index[:, None]), RuntimeError),
        (lambda x, index: x.index_put((index,), x), IndexError),
    ],
)
def test_a_bad_index_fails_the_next_read(call, kind):
    x, index = torch.ones(3, 4).to(DEVICE), torch.tensor([0, 9, 1]).to(DEVICE)
    with pytest.raises(kind, match="9 is out of bounds"):
        call(x, index).cpu()


def test_a_tensor_too_large_is_refused_at_once():
    with pytest.raises(torch.OutOfMemoryError, match="out of memory"):
        torch.empty(1 << 42, device=DEVICE)


@cases("optimizer", ["SGD(weights, 0.01, 0.9)"], long=["Adam(weights, eps=0.1)"])
def test_a_step_that_does_not_fit_changes_nothing(program, optimizer):
    program(
        f"make_optimizer = lambda weights: torch.optim.{optimizer}",
        """
        import copy, pytest, torch, clearwing.torch
        from torch import nn

        model = nn.Sequential(nn.Linear(2, 512), nn.BatchNorm1d(512), nn.Tanh(),
                              nn.Linear(512, 512), nn.Tanh(), nn.Linear(512, 1))
        twin, model = copy.deepcopy(model), model.to("opencl")
        optimizers = {each: make_optimizer(each.parameters()) for each in (model, twin)}

        def step(model, x):
            optimizers[model].zero_grad()
            model(x.to(model[0].weight.device)).square().mean().backward()
            optimizers[model].step()

        for _ in range(2):
            with pytest.raises(torch.OutOfMemoryError):
                step(model, torch.randn(1 << 16, 2))
            x = torch.randn(8, 2)
            step(model, x)
            step(twin, x)
            states = [each.state_dict() for each in (model, twin)]
            for state in states:
                del state["1.num_batches_tracked"]  # forward counted
            torch.testing.assert_close(*states, check_device=False)
        """,
        CLEARWING_MEMORY_LIMIT="64M",
    )
