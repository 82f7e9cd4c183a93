"""`torch.opencl` and `torch.accelerator`: names, memory, seeds, events, streams and pinning."""

import copy
import pickle
import time

import pytest
import torch
from matching import DEVICE, counting
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

from clearwing import _library

MIB = 2**20


def test_a_device_is_described_as_the_engine_has_it():
    about, properties = _library.in_use()[0], torch.opencl.get_device_properties("opencl:0")
    assert torch.opencl.is_available() and torch.accelerator.device_count() == 1
    assert torch.accelerator.current_accelerator().type == DEVICE
    assert torch.opencl.get_device_name() == properties.name == about.name
    assert properties.total_memory == about.memory_bytes
    assert properties.multi_processor_count == about.compute_units


@pytest.mark.parametrize("function", ["get_device_name", "set_device", "memory_allocated"])
def test_a_wrong_device_is_named(function):
    with pytest.raises(ValueError, match="no device 3, since 1 are in use"):
        getattr(torch.opencl, function)(3)
    with pytest.raises(ValueError, match="but got: cpu"):
        getattr(torch.opencl, function)("cpu")


@pytest.mark.parametrize("module", [torch.opencl, torch.accelerator], ids=["opencl", "accelerator"])
def test_memory_figures_follow_a_tensor(module):
    module.empty_cache()
    module.reset_peak_memory_stats()
    before, (free, total) = module.memory_allocated(), torch.opencl.mem_get_info()
    x = torch.ones(8 * MIB).to(DEVICE)
    assert module.memory_allocated() - before == 32 * MIB == free - torch.opencl.mem_get_info()[0]
    reserved = module.memory_reserved()
    assert total >= reserved >= before + 32 * MIB
    del x
    module.synchronize()
    module.empty_cache()
    assert module.memory_allocated() == before
    assert module.memory_reserved() <= reserved - 32 * MIB
    assert module.max_memory_allocated() == before + 32 * MIB
    assert module.max_memory_reserved() == reserved
    module.reset_peak_memory_stats()
    assert module.max_memory_allocated() == before
    assert "allocated_bytes.all.peak" in torch.opencl.memory_summary()


def test_a_fraction_of_memory_is_a_limit():
    total = torch.opencl.mem_get_info()[1]
    torch.opencl.set_per_process_memory_fraction((torch.opencl.memory_reserved() + MIB) / total)
    try:
        with pytest.raises(torch.OutOfMemoryError):
            torch.ones(torch.opencl.memory_reserved() + 8 * MIB, dtype=torch.uint8).to(DEVICE)
    finally:
        torch.opencl.set_per_process_memory_fraction(1.0)


def draw(**options):
    return torch.rand(16, device=DEVICE, **options).tolist()


def test_seeds_and_states_repeat_numbers():
    torch.manual_seed(5)
    first, state, second = draw(), torch.opencl.get_rng_state_all(), draw()
    assert first != second and torch.opencl.initial_seed() == 5
    torch.opencl.set_rng_state_all(state)
    with torch.random.fork_rng(device_type=DEVICE):
        assert draw() == second
    assert draw() == second
    torch.opencl.default_generators[0].manual_seed(5)
    assert draw() == first
    torch.opencl.seed()
    assert draw() != first
    with pytest.raises(RuntimeError, match="16 bytes"):
        torch.opencl.set_rng_state(torch.get_rng_state())


def test_a_generator_is_apart_from_the_devices_own():
    generator, state = torch.Generator(DEVICE).manual_seed(1), torch.opencl.get_rng_state()
    assert isinstance(generator, torch.Generator) and generator.device.type == DEVICE
    assert torch.Generator().device.type == "cpu"
    twins = generator.clone_state(), copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))
    first = draw(generator=generator)
    assert draw(generator=generator) != first
    assert all(twin.device.type == DEVICE and draw(generator=twin) == first for twin in twins)
    assert torch.equal(torch.opencl.get_rng_state(), state)


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_checkpointing_repeats_the_mask_of_dropout(is_reentrant):
    x = torch.ones(64, device=DEVICE, requires_grad=True)
    y = checkpoint(torch.nn.functional.dropout, x, use_reentrant=is_reentrant)
    y.backward(torch.ones_like(y))
    assert x.grad.tolist() == y.tolist()


@pytest.mark.parametrize("kind", [torch.opencl.Event, torch.Event], ids=["opencl", "any"])
def test_events_time_the_work_between_them(kind):
    x = torch.ones(16).to(DEVICE)
    start, end = kind(enable_timing=True), kind(enable_timing=True)
    with pytest.raises(RuntimeError, match="must have been recorded"):
        start.elapsed_time(end)
    began = time.perf_counter()
    start.record()
    with counting() as grown:
        y = x + x
        time.sleep(0.02)
        end.record()
    assert grown["launches"] == 1 and end.query() and isinstance(end, torch.Event)
    assert 20 <= start.elapsed_time(end) <= 1000 * (time.perf_counter() - began)
    assert y.tolist() == [2] * 16


@pytest.mark.parametrize("kind", [torch.opencl.Stream, torch.Stream], ids=["opencl", "any"])
def test_work_keeps_its_order_across_streams(kind):
    side, main = kind(), torch.opencl.current_stream()
    assert main == torch.opencl.default_stream() != side
    with torch.opencl.stream(side):
        assert torch.accelerator.current_stream() == side
        x = torch.ones(16).to(DEVICE, non_blocking=True)
    main.wait_stream(side)
    x.record_stream(main)
    y = x + x
    with counting() as grown:
        y = y + y
        main.record_event().synchronize()
    assert grown["launches"] == 1 and torch.opencl.current_stream() == main
    assert y.to("cpu", non_blocking=True).tolist() == [4] * 16


def test_pinned_memory_may_be_reused_at_once():
    plain = torch.ones(4)
    pinned = plain.pin_memory()
    assert pinned[1:].is_pinned() and not plain.is_pinned() and pinned.pin_memory() is pinned
    assert torch.zeros(2, pin_memory=True).is_pinned() and not pinned.clone().is_pinned()
    moved = pinned.to(DEVICE, non_blocking=True)
    pinned.zero_()
    assert moved.tolist() == plain.tolist() == [1] * 4 and not moved.is_pinned()
    with pytest.raises(RuntimeError, match="only the CPU's tensors"):
        moved.pin_memory()


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:The argument .device")
@pytest.mark.parametrize("workers", [0, 2])
def test_a_loader_pins_its_batches_after_the_device_has_opened(workers):
    total = torch.zeros(4).to(DEVICE)
    data = TensorDataset(torch.arange(16.0))
    for (batch,) in DataLoader(data, 4, pin_memory=True, num_workers=workers):
        assert batch.is_pinned()
        total += batch.to(DEVICE, non_blocking=True)
    assert total.tolist() == [24, 28, 32, 36]
