"""opencl4py's objects, against NumPy and the Khronos headers."""

import ctypes
import gc
import os
import pickle
import re
import weakref
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from clearwing import opencl as cl
from clearwing.opencl._driver import FUNCTIONS

COUNTING = np.arange(1024, dtype=np.float32)


@contextmanager
def fails_with(name, text=""):
    with pytest.raises(cl.CLRuntimeError, match=f"(?s){name}.*{text}") as raised:
        yield
    assert raised.value.code == getattr(cl, name)
    assert pickle.loads(pickle.dumps(raised.value)).code == raised.value.code


def khronos(name):
    header = Path("/usr/include/CL", name)
    if not header.exists():
        pytest.skip("needs the Khronos headers")
    return header.read_text()


def test_constants_have_the_standard_values():
    standard = dict(re.findall(r"#define (CL_\w+) +(\(1 << \d+\)|\S+)", khronos("cl.h")))
    ours = {name: value for name, value in vars(cl).items() if name.startswith("CL_")}
    assert len(ours) > 90
    assert ours == {name: eval(standard[name]) for name in ours}


def test_functions_have_the_standard_slots_and_widths():
    table = khronos("cl_icd.h").partition("struct _cl_icd_dispatch")[2]
    # Newer headers name a slot twice, under #ifdef and #else.
    slots = list(dict.fromkeys(re.findall(r"\b(cl[A-Z]\w+);", table)))
    declarations = re.sub(r"\(CL_CALLBACK.*?\)\(.*?\)", "*", khronos("cl.h"), flags=re.DOTALL)

    def letter(parameter):
        if re.search(r"\*|cl_(\w+_id|context|command_queue|mem|program|kernel|event)\b", parameter):
            return "p"
        return (
            "z"
            if "size_t" in parameter
            else "f"
            if "flags " in parameter or "properties " in parameter
            else "u"
        )

    for name, (slot, letters) in FUNCTIONS.items():
        parameters = re.search(rf"^{name}\((.*?)\)", declarations, re.DOTALL | re.MULTILINE)[1]
        assert (slots[slot], letters[2:]) == (name, "".join(map(letter, parameters.split(","))))


def test_a_device_describes_itself(context):
    device = context.devices[0]
    assert device.path.startswith(device.platform.path + ":")
    assert device.name in cl.Platforms().dump_devices()
    assert device.type & (cl.CL_DEVICE_TYPE_CPU | cl.CL_DEVICE_TYPE_GPU | 8)
    assert device.version >= 1.1 and f"{device.version}" in device.version_string
    assert len(device.max_work_item_sizes) == device.max_work_item_dimensions
    assert device.memsize >= device.max_mem_alloc_size > device.local_memsize >= 32768
    assert device.available is True and "cl_khr_byte_addressable_store" in device.extensions
    with pytest.raises(AttributeError):
        device.memsize = 1


def test_a_kernel_takes_offsets_skips_and_null(kernels, queue, upload, download):
    y, axpy = upload(COUNTING), kernels.get_kernel("axpy")
    axpy.set_args(y, upload(2 * COUNTING), np.float32(3))
    gc.collect()  # the kernel alone holds its second buffer
    first = queue.execute_kernel(axpy, [24], [8], global_offset=[1000])
    axpy.set_args(cl.skip, None, np.array([0.5], np.float32))
    assert queue.execute_kernel(axpy, (10,), None, wait_for=[first], need_event=False) is None
    expected = COUNTING.copy()
    expected[1000:] *= 7
    expected[:10] += 0.5
    assert_array_equal(download(y), expected)


def test_local_memory_is_given_by_size_and_bounded(kernels, queue, upload, download):
    x, reverse = upload(np.arange(32, dtype=np.int32)), kernels.get_kernel("reverse_groups")
    reverse.set_args(x, (None, 8 * 4))
    queue.execute_kernel(reverse, [32], [8])
    assert_array_equal(download(x, np.int32), np.arange(32).reshape(4, 8)[:, ::-1].ravel())
    with pytest.raises(cl.CLRuntimeError):
        reverse.set_arg(1, None, 2 * queue.device.local_memsize)
        queue.execute_kernel(reverse, [32], [8])


def test_cffi_and_ctypes_pointers_are_host_memory(context, kernels, queue):
    pytest.importorskip("cffi")
    ffi = cl.get_ffi()
    y = context.create_buffer(cl.CL_MEM_COPY_HOST_PTR, ffi.new("float[]", [1, 2]), size=8)
    axpy = kernels.get_kernel("axpy")
    axpy.set_args(y, y, (ffi.new("float *", 10), 4))
    queue.execute_kernel(axpy, [2], None)
    out = (ctypes.c_float * 2)()
    queue.read_buffer(y, out)
    queue.read_buffer(y, ctypes.addressof(out), size=4, offset=4)
    assert list(out) == [22, 22]
    handles = {each.handle for each in (y, axpy, queue, context, queue.device, context.platform)}
    assert len(handles - {ffi.NULL}) == 6


def test_copies_fills_and_maps_reach_the_right_bytes(queue, upload, download):
    step = queue.device.memalign // 8
    host = np.arange(4 * step, dtype=np.float32)
    source, target = upload(host), upload(-host)
    inner = source.create_sub_buffer(step, 8 * step).create_sub_buffer(step, 4 * step)
    seen, expected = host[step // 2 :], -host
    queue.copy_buffer(inner, target, 4, 8, 12)
    expected[2:5] = seen[1:4]
    queue.copy_buffer_rect(inner, target, (4, 1, 1), (0, 2, 0), (8, 3, 2), 20, 100, 12, 60)
    expected[6:36].reshape(2, 5, 3)[:, :3, :2] = seen[25:75].reshape(2, 5, 5)[:, 1:4, 1:3]
    queue.fill_buffer(target, np.array([7, 8], np.float32), 8, 16, offset=160)
    expected[40:44] = [7, 8, 7, 8]
    event, address = queue.map_buffer(target, cl.CL_MAP_WRITE, 4, offset=200)
    ctypes.c_float.from_address(address).value = expected[50] = 99
    queue.unmap_buffer(target, address).wait()
    assert event is None
    assert_array_equal(download(target), expected)
    with fails_with("CL_INVALID_VALUE", "box"):
        queue.copy_buffer_rect(inner, target, (0, 4, 0), (0, 0, 0), (step, 1, 1))
    with fails_with("CL_INVALID_VALUE"):
        inner.create_sub_buffer(4 * step, 4)


def test_host_memory_lives_until_its_command_ends(queue, upload, download):
    buffer, host = upload(COUNTING), COUNTING + 1
    watch = weakref.ref(host)
    queue.write_buffer(buffer, host, blocking=False)
    del host
    assert watch() is not None
    queue.finish()
    assert watch() is None
    assert_array_equal(download(buffer), COUNTING + 1)


def test_a_buffer_can_use_the_hosts_array(context, kernels, queue):
    host = cl.realign_array(COUNTING[::2], 4096, np)
    assert host.ctypes.data % 4096 == 0 and cl.eq_addr(host, cl.realign_array(host, 4096, np))
    buffer = context.create_buffer(cl.CL_MEM_USE_HOST_PTR, host)
    axpy = kernels.get_kernel("axpy")
    axpy.set_args(buffer, None, np.float32(1))
    queue.execute_kernel(axpy, [host.size], None)
    _, address = queue.map_buffer(buffer, cl.CL_MAP_READ, host.nbytes)
    assert buffer.host_array is host and address == host.ctypes.data
    assert_array_equal(host, COUNTING[::2] + 1)
    queue.unmap_buffer(buffer, address)


def test_events_are_timed_only_where_asked(context, queue, upload):
    timed = context.create_queue(queue.device, cl.CL_QUEUE_PROFILING_ENABLE)
    events = [each.fill_buffer(upload(COUNTING), COUNTING, 4, 4096) for each in (timed, queue)]
    cl.Event.wait_multi(events)
    seconds, codes = events[0].get_profiling_info()
    assert 0 < seconds[cl.CL_PROFILING_COMMAND_START] <= seconds[cl.CL_PROFILING_COMMAND_END]
    assert not any(codes.values()) and events[0].profiling_values == seconds
    if context.platform.name == "rusticl":
        return  # it times every queue
    with fails_with("CL_PROFILING_INFO_NOT_AVAILABLE"):
        events[1].get_profiling_info()


QUOTED = pytest.mark.not_under_wine(
    "Windows gives such a name in quotes, which PoCL 3.1 cannot read"
)


@pytest.mark.parametrize("name", ["headers", pytest.param("my héaders", marks=QUOTED)])
def test_programs_come_from_binaries_and_find_their_includes(
    context, queue, upload, download, tmp_path, name
):
    folder = Path(os.path.relpath(tmp_path / name))
    folder.mkdir()
    (folder / "base.h").write_text("#define BASE 40\n")
    source = '#include "base.h"\n// π\nkernel void set(global float *x) { *x = BASE + MORE; }'
    built = context.create_program(source, [folder], " -D MORE=2 ")
    assert (built.kernel_names, built.source, built.options) == (
        ["set"],
        source.encode(),
        b"-D MORE=2",
    )
    kernel, x = (
        context.create_program(built.binaries, binary=True).get_kernel("set"),
        upload(COUNTING),
    )
    kernel.set_arg(0, x)
    queue.execute_kernel(kernel, [1], None)
    assert kernel.num_args == 1 and download(x)[0] == 42


def test_failures_carry_their_code_and_cause(context, kernels, queue, upload):
    with fails_with("CL_BUILD_PROGRAM_FAILURE", "undeclared_thing"):
        context.create_program("kernel void k(global int *x) { *x = undeclared_thing; }")
    with fails_with("CL_INVALID_KERNEL_NAME", "'absent'"):
        kernels.get_kernel("absent")
    with fails_with("CL_INVALID_BUFFER_SIZE"):
        context.create_buffer(cl.CL_MEM_READ_WRITE, size=0)
    with fails_with("CL_INVALID_KERNEL_ARGS", "'axpy'"):
        queue.execute_kernel(kernels.get_kernel("axpy"), [1], None)
    with fails_with("CL_INVALID_ARG_INDEX", "argument 3"):
        kernels.get_kernel("axpy").set_args(cl.skip(3), np.float32(1))
    with fails_with("CL_INVALID_VALUE", "4096 bytes from 4 of 4096"):
        queue.read_buffer(upload(COUNTING), COUNTING.copy(), offset=4)


def test_what_would_corrupt_memory_is_refused(context, kernels, queue, upload):
    buffer, axpy = upload(COUNTING), kernels.get_kernel("axpy")
    for cause, mistake in {
        "ascontiguousarray": lambda: queue.read_buffer(buffer, COUNTING.copy()[::2]),
        "only 16 bytes": lambda: queue.read_buffer(buffer, np.zeros(2), size=64),
        "read-only": lambda: queue.read_buffer(buffer, b"1234"),
        "needs a size": lambda: queue.write_buffer(buffer, COUNTING.ctypes.data),
        "offset must be": lambda: queue.write_buffer(buffer, COUNTING[:2], offset=-4),
        "numpy.float32": lambda: axpy.set_arg(2, 1.5),
        "local_size has 2": lambda: queue.execute_kernel(axpy, [4], [2, 2]),
        "at least 1": lambda: cl.skip(0),
        "NUL": lambda: context.create_program("kernel\0"),
    }.items():
        with pytest.raises(ValueError, match=cause):
            mistake()
    axpy.set_args(buffer, None, np.float32(1))
    buffer.release()
    assert buffer.handle is None
    with pytest.raises(ValueError, match=r"argument 0 .* released"):
        queue.execute_kernel(axpy, [4], None)


@pytest.mark.not_under_wine("Wine's loader has only the functions of OpenCL 1.2")
def test_shared_virtual_memory_works_or_says_that_it_is_missing(context, kernels, queue):
    if not queue.device._has("svm_capabilities"):
        with fails_with("CL_INVALID_OPERATION", "no such feature"):
            context.svm_alloc(cl.CL_MEM_READ_WRITE, 4096)
        return
    memory, axpy = context.svm_alloc(cl.CL_MEM_READ_WRITE, 8192), kernels.get_kernel("axpy")
    view = np.frombuffer(memory.buffer, np.float32)
    queue.svm_memcpy(memory, COUNTING, 4096)
    queue.svm_memfill(view[1024:], np.float32(2), 4, 4096)
    axpy.set_arg(0, memory)
    axpy.set_arg_svm(1, view[1024:])
    axpy.set_arg(2, np.float32(3))
    queue.execute_kernel(axpy, [1024], None)
    queue.svm_map(memory, cl.CL_MAP_READ, 4096)
    assert_array_equal(view[:1024], COUNTING + 6)
    queue.svm_unmap(memory)


def test_pipes_work_or_say_that_they_are_missing(context, queue, upload, download):
    if not queue.device._has("pipe_max_packet_size"):
        with fails_with("CL_INVALID_OPERATION", "no such feature"):
            context.create_pipe(0, 4, 16)
        return
    source = """
    kernel void put(write_only pipe int p) { int x = get_global_id(0); write_pipe(p, &x); }
    kernel void get(read_only pipe int p, global int *x) { read_pipe(p, x + get_global_id(0)); }
    """
    program = context.create_program(source, options="-cl-std=CL2.0")
    pipe, out = context.create_pipe(0, 4, 16), upload(np.zeros(8, np.int32))
    for name, arguments in (("put", [pipe]), ("get", [pipe, out])):
        kernel = program.get_kernel(name)
        kernel.set_args(*arguments)
        queue.execute_kernel(kernel, [8], None)
    assert sorted(download(out, np.int32)) == list(range(8))
