"""The table's rows, and the ways out of it."""

import pytest
import torch
from matching import DEVICE, assert_matches, check

from clearwing.torch import _core, _table

aten = torch.ops.aten
# PyTorch 2.10 lacks these.
NEWER = {"_upsample_lanczos2d_aa", "_upsample_lanczos2d_aa_backward"}


def test_every_name_in_a_row_has_an_overload():
    idle = {
        name
        for _, names, arguments, *_ in _core.ROWS
        for name in names.split()
        if not any(_table.suited(name, arguments))
    }
    assert not {name for name in idle if name not in NEWER or hasattr(aten, name)}


def _example(argument):
    kind = str(argument.type)
    if argument.has_default_value():
        return argument.default_value
    if kind.startswith("Optional"):
        return None
    if "Tensor" in kind:
        tensor = torch.ones(2, 2, device=DEVICE)
        return [tensor] if kind.startswith("List") else tensor
    one = {"bool": False, "str": "sum", "float": 0.5}.get(kind.removeprefix("List[").strip("]"), 1)
    return [one] * (argument.N or 1) if kind.startswith("List") else one


@pytest.mark.filterwarnings("ignore:An output with")
def test_a_row_declines_an_undefined_tensor(monkeypatch):
    """Whatever the CPU's kernel would do with it is PyTorch's affair, so that is not run."""
    declined = []

    def decline(op, given):
        declined.append(op)
        raise NotImplementedError

    kernels = []
    monkeypatch.setattr(_table._long_tail, "run_declined", decline)
    monkeypatch.setattr(
        _table.library, "impl", lambda op, kernel, key: kernels.append((op, kernel))
    )
    _table.install()
    for op, kernel in kernels:
        arguments = op._schema.arguments
        for absent in (each for each in arguments if str(each.type) == "Tensor"):
            try:
                kernel(*(None if each is absent else _example(each) for each in arguments))
            except NotImplementedError:
                continue
    assert aten.convolution.default in declined
    assert aten.native_layer_norm_backward.default in declined


def test_a_partial_overlap_is_refused():
    x = torch.arange(6.0, device=DEVICE)
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].add_(x[:-1])
    x[3:].add_(x[:3])
    assert x.tolist() == [0, 1, 2, 3, 5, 7]


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_a_dtype_that_the_device_lacks_is_named(lenient):
    with pytest.raises(TypeError, match="complex32"):
        torch.ones(2, device=DEVICE).chalf()


@pytest.mark.parametrize("function", [torch.linalg.det, lambda a: torch.linalg.solve(a, a[0])])
def test_factors_suit_the_gradient_in_either_order(function):
    matrix = torch.randn(3, 3) + 3 * torch.eye(3)
    check(function, matrix, rtol=1e-4, atol=1e-4)
    check(function, matrix.T, rtol=1e-4, atol=1e-4)


def test_a_lazy_conjugate_is_applied():
    def products(a):
        return a.conj() @ a, a.conj().to(torch.complex64, copy=True), torch.fft.fft(a.conj())

    a = torch.randn(2, 2, dtype=torch.complex64)
    assert_matches(products(a.to(DEVICE)), products(a))


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_resizing_follows_a_factor_that_the_sizes_do_not_show(mode):
    def resize(x):
        return torch.nn.functional.interpolate(x, scale_factor=(1.7, 0.6), mode=mode)

    check(resize, torch.randn(1, 2, 5, 7), rtol=1e-4, atol=1e-4)


def test_bicubic_resizing_follows_one_that_leaves_a_size_as_it_was():
    def resize(x):
        return torch.nn.functional.interpolate(x, scale_factor=(1.2, 2), mode="bicubic")

    check(resize, torch.randn(1, 2, 3, 7), rtol=1e-4, atol=1e-4)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
@torch.no_grad()
def test_an_encoder_infers_with_padding():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    encoder, x = torch.nn.TransformerEncoder(layer, 1).eval(), torch.randn(2, 4, 8)
    is_padding = torch.arange(4) >= torch.tensor([[4], [2]])
    expected = encoder(x, src_key_padding_mask=is_padding)
    actual = encoder.to(DEVICE)(x.to(DEVICE), src_key_padding_mask=is_padding.to(DEVICE))
    assert_matches(actual[~is_padding], expected[~is_padding], rtol=1e-4, atol=1e-4)


def test_a_scaled_product_of_16_bit_floats_rounds_once():
    a = torch.full((2, 2), 1 + 2**-7, dtype=torch.bfloat16, device=DEVICE)
    assert torch.addmm(a, a, a, beta=-2).unique().item() == 2**-6 + 2**-13
    large = torch.full((1, 2, 2), 256, dtype=torch.float16, device=DEVICE)
    assert torch.baddbmm(large, large, large, beta=0, alpha=1 / 8).unique().item() == 2**14


def test_running_log_sums_round_once():
    x = torch.randn(300) + 1e4
    error = x.to(DEVICE).logcumsumexp(0).cpu() - x.double().logcumsumexp(0)
    assert error.abs().max() < 0.51 * 2**-10
    special = torch.tensor([-torch.inf, -torch.inf, 0, -30, torch.inf, 1, torch.nan, 2])
    assert_matches(special.to(DEVICE).logcumsumexp(0), special.logcumsumexp(0), rtol=1e-5, atol=0)


def test_dropout_draws_alike_in_whatever_order_the_engine_holds_a_tensor():
    x = torch.conv2d(torch.ones(2, 3, 5, 5, device=DEVICE), torch.ones(4, 3, 1, 1, device=DEVICE))
    masks = []
    for each in (x, x.cpu().to(DEVICE)):
        torch.manual_seed(0)
        masks.append(torch.dropout(each, 0.5, True).tolist())
    assert masks[0] == masks[1]


def test_the_convolution_that_traced_models_call():
    settings = [1, 1], [0, 0], [1, 1], False, [0, 0], 1, False, False, True, True
    check(torch._convolution, torch.randn(1, 2, 5, 5), torch.randn(3, 2, 3, 3), None, *settings)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.masked_fill(x > 0, 0),
        torch.nn.functional.logsigmoid,
        lambda x: x.index_add(0, torch.arange(3, device=x.device), x),
        lambda x: x.index_fill(0, torch.arange(2, device=x.device), 1),
    ],
)
def test_a_result_has_the_cpus_strides(function):
    x = torch.randn(4, 3).T
    assert_matches(function(x.to(DEVICE)), function(x), check_stride=True)


@pytest.mark.parametrize(("shape", "lengths", "axis"), [((3,), (3,), 0), ((2, 3), (1, 3), 1)])
def test_weight_norm(shape, lengths, axis):
    check(torch._weight_norm, torch.randn(shape), torch.randn(lengths), axis)
