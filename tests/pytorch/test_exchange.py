"""Tensors and arrays share their elements."""

import pytest
import torch
from matching import DEVICE, counting
from torch.utils import dlpack

import clearwing.array as cp
from clearwing.torch import to_array, to_tensor

TO_ARRAY = [to_array, cp.asarray, cp.from_dlpack, lambda x: cp.fromDlpack(dlpack.to_dlpack(x))]
TO_TENSOR = [
    to_tensor,
    lambda a: torch.as_tensor(a, device=DEVICE),
    lambda a: torch.asarray(a),
    lambda a: torch.from_dlpack(a),
    lambda a: dlpack.from_dlpack(a.toDlpack()),
]


@pytest.mark.parametrize("convert", TO_ARRAY)
def test_an_array_of_a_tensor_shares_writes(convert):
    tensor = torch.tensor([[1.0, 2.0], [3.0, 4.0]], device=DEVICE)
    with counting() as grown:
        array = convert(tensor[:, 1])
    assert grown["bytes_to_host"] == grown["bytes_to_device"] == 0
    array[0] = 5
    tensor[1] = 6
    assert array.tolist() == [5, 6] and tensor.tolist() == [[1, 5], [6, 6]]


@pytest.mark.parametrize("convert", TO_TENSOR)
def test_a_tensor_of_an_array_shares_writes(convert):
    array = cp.asarray([[1, 2], [3, 4]], cp.float32)
    with counting() as grown:
        tensor = convert(array[:, 1])
    assert grown["bytes_to_host"] == grown["bytes_to_device"] == 0
    tensor[0] = 5
    array[1] = 6
    assert tensor.tolist() == [5, 6] and array.tolist() == [[1, 5], [6, 6]]


def test_copies_are_apart_and_the_cpu_is_as_it_was():
    array = cp.asarray([1, 2], cp.float32)
    copies = torch.tensor(array), torch.from_dlpack(array, copy=True)
    array[0] = 5
    assert all(each.tolist() == [1, 2] and each.device.type == DEVICE for each in copies)
    assert torch.as_tensor(array, dtype=torch.int32, device="cpu").numpy().tolist() == [5, 2]
    host = torch.ones(2)
    assert torch.from_dlpack(dlpack.to_dlpack(host)).data_ptr() == host.data_ptr()


def test_what_cannot_be_shared_is_an_error():
    with pytest.raises(BufferError, match="detach"):
        cp.asarray(torch.ones(2, device=DEVICE, requires_grad=True))
    with pytest.raises(TypeError, match="no bfloat16"):
        cp.asarray(torch.ones(2, device=DEVICE, dtype=torch.bfloat16))
    with pytest.raises(ValueError, match="negative strides"):
        torch.as_tensor(cp.arange(3)[::-1])
