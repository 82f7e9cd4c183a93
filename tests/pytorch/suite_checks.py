"""Compares the device with the CPU on one entry of PyTorch's lists of ops, modules or optimisers.

docs/pytorch-coverage.md states the method. A check raises, or gives how many samples it compared.
"""

import copy
import itertools
import math

import torch
from torch.nn.utils.rnn import PackedSequence
from torch.testing._internal import common_methods_invocations as invocations
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

DEVICE = "opencl"
# Both relative and absolute. That of float32 is what PyTorch compares CUDA with the CPU by.
TOLERANCES = {
    torch.float16: 1e-2,
    torch.bfloat16: 6e-2,
    torch.float32: 1e-3,
    torch.complex64: 1e-3,
    torch.float64: 1e-7,
}
DRAWS = 128
# Two sets of draws from one distribution are further apart than this once in a million times.
MOST_DISTANCE = math.sqrt(math.log(2e6) / DRAWS)

# Random entries would seed themselves, and so give one draw for ever.
invocations.wrapper_set_seed = lambda op, *arguments, **named: op(*arguments, **named)


def _of_singular(u, s, v):
    u, v = u[..., : s.shape[-1]], v[..., : s.shape[-1]]
    return s, u * s.unsqueeze(-2) @ v.mH, u.mH @ u, v.mH @ v


def _of_eigenvalues(values):
    return values.real.sort().values, values.imag.sort().values, (values * values).sum(-1)


def _of_eigenvectors(values, vectors):
    rebuilt = vectors * values.unsqueeze(-2) @ vectors.inverse()
    return *_of_eigenvalues(values), rebuilt, vectors.norm(dim=-2)


# Results that have a free sign, phase or order, and what every right answer shares.
INVARIANTS = {
    "svd": lambda result: _of_singular(*result),
    "svd_lowrank": lambda result: _of_singular(*result)[:2],
    "pca_lowrank": lambda result: _of_singular(*result)[:2],
    "linalg.svd": lambda result: _of_singular(*result[:2], result[2].mH),
    "linalg.eigh": lambda result: _of_singular(result[1], result[0], result[1]),
    "linalg.eig": lambda result: _of_eigenvectors(*result),
    "linalg.eigvals": _of_eigenvalues,
}
UNINITIALISED = {"empty", "empty_like", "empty_strided", "empty_permuted"}
UNINITIALISED |= {"new_empty", "new_empty_strided"}


def spread(samples, most):
    """At most that many of the samples, from the middles of equal parts of the list."""
    samples = list(samples)
    if len(samples) <= most:
        return samples
    return [samples[(2 * i + 1) * len(samples) // (2 * most)] for i in range(most)]


def mirrored(values, device):
    """Copy whole storages, so that strides, offsets and overlaps stay as they are."""
    storages = {}

    def mirror(value):
        if isinstance(value, PackedSequence):
            return value._replace(data=mirror(value.data)).to(device)
        if isinstance(value, str | torch.device) and str(value) == "cpu":
            return device
        if isinstance(value, torch.nn.Module):
            return copy.deepcopy(value).to(device)
        if not torch.is_tensor(value):
            return value
        if value.is_meta:
            return value
        if value.layout != torch.strided or value.is_conj() or value.is_neg():
            return value.detach().to(device, copy=True).requires_grad_(value.requires_grad)
        key = value.untyped_storage().data_ptr(), value.dtype
        if key not in storages:
            whole = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
            storages[key] = whole.to(device, copy=True)
        view = storages[key].as_strided(value.shape, value.stride(), value.storage_offset())
        return view.detach().requires_grad_(value.requires_grad)

    return tree_map(
        mirror, values, is_leaf=lambda each: isinstance(each, PackedSequence | torch.Size)
    )


def _tensors(values):
    return [each for each in tree_leaves(values) if torch.is_tensor(each)]


def _on_host(values):
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, values)


def _gradients(results, inputs):
    """Those of a fixed random weighting of the results, which are on the host."""
    leaves = [each for each in _tensors(inputs) if each.requires_grad and each.is_leaf]
    tracked = [each for each in _tensors(results) if each.requires_grad]
    if not leaves or not tracked:
        return []
    generator = torch.Generator().manual_seed(1)
    pulls = [torch.randn(each.shape, generator=generator, dtype=each.dtype) for each in tracked]
    return _on_host(torch.autograd.grad(tracked, leaves, pulls, materialize_grads=True))


def _assert_close(actual, expected, dtype):
    assert len(actual) == len(expected), f"{len(actual)} results, and not {len(expected)}"
    for number, (own, wanted) in enumerate(zip(actual, expected, strict=True)):
        if not isinstance(wanted, torch.Tensor | float | complex):
            assert own == wanted, f"result {number} is {own}, and not {wanted}"
            continue
        kind = wanted.dtype if torch.is_tensor(wanted) else torch.float64
        is_exact = not kind.is_floating_point and not kind.is_complex
        most = 0 if is_exact else max(TOLERANCES.get(dtype, 1e-3), TOLERANCES.get(kind, 0))
        torch.testing.assert_close(
            own, wanted, rtol=most, atol=most, equal_nan=True, msg=f"result {number}: {{}}".format
        )


def _moments(tensor):
    x = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    x = x.detach().double().flatten().asinh().nan_to_num(9, 99, -99)
    return torch.stack([x.sum(), (x * x).sum(), x @ torch.arange(len(x)).double().cos()])


def _assert_distributed_alike(outcome):
    """Kolmogorov and Smirnov's test, on three moments of each draw of each result."""
    draws = [[_tensors(outcome(device)) for _ in range(DRAWS)] for device in (DEVICE, "cpu")]
    forms = [[(each.shape, each.dtype) for each in side[0]] for side in draws]
    assert forms[0] == forms[1], f"{forms[0]}, and not {forms[1]}"
    sides = [torch.stack([torch.cat([*map(_moments, one)]) for one in side]) for side in draws]
    for a, b in itertools.permutations(each.T.sort().values.contiguous() for each in sides):
        below = torch.searchsorted(b, a + 1e-2 * (1 + a.abs()), right=True)
        distance = (torch.arange(1, DRAWS + 1) - below).max() / DRAWS
        assert distance < MOST_DISTANCE, f"the distributions are {distance:.2f} apart"


def compare(outcome, dtype, label):
    """Compare `outcome(device)` with `outcome("cpu")`, unless that raises; say whether it did."""
    state = torch.get_rng_state()
    try:
        expected = tree_leaves(outcome("cpu"))
    except Exception:
        return False
    try:
        is_random = not torch.equal(state, torch.get_rng_state())
        if is_random and _differ(expected, tree_leaves(outcome("cpu")), dtype, outcome):
            _assert_distributed_alike(outcome)
        else:
            _assert_close(tree_leaves(outcome(DEVICE)), expected, dtype)
    except Exception as error:
        error.add_note(label)
        raise
    return True


def _differ(first, second, dtype, outcome):
    """Whether the CPU's draws matter, as they do not to a low-rank SVD or a dropout of nothing."""
    try:
        _assert_close(second, first, dtype)
        for _ in range(DRAWS):
            _assert_close(tree_leaves(outcome("cpu")), first, dtype)
    except AssertionError:
        return True
    return False


# ---- Ops ----


def _arguments(op, sample, device):
    first, others, named = mirrored((sample.input, sample.args, sample.kwargs), device)
    # PyTorch wants these on the host: the places of a split, and a tensor of scalars.
    if op.name == "tensor_split":
        others = sample.args
    if op.name.startswith("_foreach_addc"):
        others = (*others[:2], *sample.args[2:])
        named = sample.kwargs
    if op.is_factory_function or not (_tensors((first, others)) or "shapes" in op.name):
        named = {**named, "device": device} if "device" not in named else named
    return (first, *others), named


def _described(op, result, device):
    if not any(word in op.name for word in ("cpu", "histogramdd")) and op.name != "to":
        assert all(each.device.type == device for each in _tensors(result)), "on the wrong device"
    if op.name in UNINITIALISED:
        return result.shape, result.dtype, result.stride() if result.numel() > 1 else None
    forms = [(*each.shape, each.dtype) for each in _tensors(result)]
    return forms, INVARIANTS.get(op.name, lambda same: same)(_on_host(result))


def _check_sample(op, sample, dtype, label):
    def plain(device):
        arguments, named = _arguments(op, sample, device)
        return _described(op, op(*arguments, **named), device)

    def with_gradients(device):
        arguments, named = _arguments(op, sample, device)
        result = op(*arguments, **named)
        described = _described(op, result, device)
        if op.name not in INVARIANTS:
            result = _on_host(sample.output_process_fn_grad(result))
        return described, _gradients(
            described if op.name in INVARIANTS else result, (arguments, named)
        )

    @torch.no_grad()
    def in_place(device):
        arguments, named = _arguments(op, sample, device)
        op.inplace_variant(*arguments, **named)
        return _described(op, arguments[0], device)

    @torch.no_grad()
    def into_out(device):
        arguments, named = _arguments(op, sample, "cpu")
        with torch.random.fork_rng(devices=[]):
            result = op(*arguments, **named)
        out = tree_map_only(torch.Tensor, lambda x: torch.zeros_like(x).to(device), result)
        arguments, named = _arguments(op, sample, device)
        op(*arguments, **named, out=out if torch.is_tensor(out) else tuple(out))
        return _described(op, out, device)

    if not compare(with_gradients, dtype, label) and not compare(plain, dtype, label):
        return bool(op.inplace_variant) and compare(in_place, dtype, label)
    if dtype == torch.float32 and op.inplace_variant and not sample.broadcasts_input:
        compare(in_place, dtype, f"in place, {label}")
    if dtype == torch.float32 and op.supports_out:
        compare(into_out, dtype, f"out=, {label}")
    return True


def check_op(op, dtype, most):
    """Results; and in float32 also gradients, and the forms in place and into `out`."""
    has_gradients = dtype == torch.float32 and op.supports_autograd
    samples = spread(op.sample_inputs("cpu", dtype, requires_grad=has_gradients), most)
    return sum(_check_sample(op, each, dtype, each.summary()) for each in samples)


def _raised(op, sample, device):
    arguments, named = _arguments(op, sample, device)
    try:
        _on_host(op(*arguments, **named))
        torch.opencl.synchronize()
    except Exception as error:
        return error
    return None


def check_errors(op, dtype, most):
    """A call that raises on the CPU does so here, by the time that its result is read."""
    count = 0
    for case in op.error_inputs("cpu"):
        if wanted := _raised(op, case.sample_input, "cpu"):
            own = _raised(op, case.sample_input, DEVICE)
            assert isinstance(own, type(wanted)), f"{own!r}, and not {wanted!r}"
            count += 1
    return count


# ---- Modules and optimisers ----


def _check_module_input(info, given, is_training, dtype):
    built, called = given.constructor_input, given.forward_input
    module = info.module_cls(*built.args, **built.kwargs).to(dtype).train(is_training)
    if info.is_lazy:
        with torch.no_grad():
            module(*called.args, **called.kwargs)

    def outcome(device):
        own, arguments, named = mirrored((module, called.args, called.kwargs), device)
        result = _on_host(own(*arguments, **named))
        gradients = _gradients(result, (arguments, named, [*own.parameters()]))
        return result, gradients, _on_host([*own.buffers()])

    return compare(outcome, dtype, f"{module}, training={is_training}")


def check_module(info, dtype, most):
    """Results, the gradients of inputs and parameters, and buffers; training and not."""
    cases = [
        (given, is_training)
        for is_training in ((True, False) if info.train_and_eval_differ else (True,))
        for given in info.module_inputs_func(
            info, device="cpu", dtype=dtype, requires_grad=True, training=is_training
        )
        if given.forward_input
    ]
    return sum(_check_module_input(info, *case, dtype) for case in spread(cases, most))


def _check_optimizer_input(info, options, dtype):
    starts = [torch.randn(3, 4, dtype=dtype), torch.randn(5, 2, dtype=dtype)]

    def outcome(device):
        weights = [each.to(device, copy=True).requires_grad_() for each in starts]
        optimizer = info.optim_cls(weights, **copy.deepcopy(options))

        def loss():
            optimizer.zero_grad()
            total = sum(((each - 0.5) ** 2).sum() for each in weights)
            total.backward()
            for each in weights if info.only_supports_sparse_grads else ():
                each.grad = each.grad.to_sparse()
            return total

        for _ in range(3):
            optimizer.step(loss)
        # A step is small beside the weights, so it is the change that is compared.
        changes = [own.detach().cpu() - start for own, start in zip(weights, starts, strict=True)]
        return changes, [each / scale for each, scale in zip(changes, scales(changes), strict=True)]

    def scales(changes):
        sizes.extend(each.abs().max().clamp(min=1e-2) for each in changes[len(sizes) :])
        return sizes

    sizes = []
    return compare(outcome, dtype, str(options))


def check_optimizer(info, dtype, most):
    """Three steps with each set of options, in the plain, foreach and fused forms."""
    forms = [{name: True} for name in ("foreach", "fused") if name in info.supported_impls]
    forms.append({"foreach": False} if forms else {})
    inputs = spread(info.optim_inputs_func(device="cpu"), most)
    return sum(
        _check_optimizer_input(info, {**given.kwargs, **form}, dtype)
        for given in inputs
        for form in forms
    )
