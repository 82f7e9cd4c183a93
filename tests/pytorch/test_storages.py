"""Storages, and what moves or copies them: each method works or raises."""

import copy
import io
import pickle
from multiprocessing.reduction import ForkingPickler

import pytest
import torch
from matching import DEVICE, assert_matches
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage is deprecated")


def test_tied_weights_and_an_earlier_optimiser_survive_moves():
    def train(*devices):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(4, 4, bias=False), nn.Linear(4, 4, bias=False))
        weight = model[1].weight = model[0].weight
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for device in devices:
            model.to(device)
            assert model[0].weight is model[1].weight is weight and weight.device.type == device
            model(torch.ones(2, 4).to(device)).sum().backward()  # onto the gradient that moved
            optimizer.step()
        return weight

    assert_matches(train("cpu", DEVICE, "cpu", DEVICE), train(*["cpu"] * 4))


def written(storage, index, value):
    storage[index] = value
    return storage


def swapped(storage):
    storage.untyped().byteswap(torch.int16)
    return storage


METHODS = {
    "clone": lambda s: s.clone(),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda s: pickle.loads(pickle.dumps(s.byte())),
    "new": lambda s: s.untyped().new(),
    "copy_": lambda s: s.copy_(s.cpu().clone().fill_(3)),
    "fill_": lambda s: s.fill_(7),
    "write": lambda s: written(s, 1, 9),
    "write a slice": lambda s: written(s, slice(1, 3), 9),
    "slice": lambda s: s.untyped()[2:6],
    "byteswap": swapped,
    "same size": lambda s: s.resize_(len(s)) or s,
    "cast": lambda s: s.float(),
    "to": lambda s: s.to(device="cpu", non_blocking=True).to(device=s.device),
    "share_memory_": lambda s: s.share_memory_(),
    "sized": lambda s: torch.UntypedStorage(3, device=s.device).fill_(1),
    "listed": lambda s: torch.UntypedStorage([1, 2], device=s.device),
    "typed": lambda s: torch.TypedStorage([1, 2], dtype=torch.int32, device=s.device),
}


@pytest.mark.parametrize("kind", ["untyped_storage", "storage"])
@pytest.mark.parametrize("method", METHODS)
def test_a_method_does_as_on_the_cpu(method, kind):
    def outcome(device):
        tensor = torch.tensor([1, 2, 3, 400], dtype=torch.int16, device=device)
        result = METHODS[method](getattr(tensor, kind)())
        assert result.device.type == device
        return result.tolist(), tensor.tolist()

    assert outcome(DEVICE) == outcome("cpu")


def test_what_a_storage_cannot_do_is_an_error():
    tensor = torch.tensor([1.0, 2.0], device=DEVICE)
    storage = tensor.untyped_storage()
    refusals = {
        "keeps its size": lambda: storage.resize_(64),
        "cannot share": lambda: ForkingPickler.dumps(tensor),
        "cannot grow": lambda: tensor.new_empty(0).set_(storage[4:], 0, (8,)),
        "out of range": lambda: storage[8],
        "different device": lambda: torch.empty(0).set_(storage),
        "only CPU memory": storage.pin_memory,
        "size does not match": lambda: storage.copy_(torch.UntypedStorage(3)),
    }
    for message, call in refusals.items():
        with pytest.raises((RuntimeError, IndexError, TypeError), match=message):
            call()
    with pytest.raises(RuntimeError):
        torch.UntypedStorage(-1, device=DEVICE)
    assert tensor.tolist() == [1, 2]


def test_resizing_and_setting_keep_views_together():
    def outcome(device):
        x = torch.tensor([1.0, 2.0, 3.0, 4.0], device=device)
        view = x[2:]
        x.resize_(2, 4)[1] = 5
        view[0] = 6
        other = x.new_empty(0).set_(x.untyped_storage(), 1, (2, 2), (4, 1))
        other[0, 0] = 7
        grown = x.new_empty(0).resize_(3).fill_(1)
        return x, view, other, grown, x.clone().resize_(3), x.clone().set_()

    assert_matches(outcome(DEVICE), outcome("cpu"))


def through_old_format(value):
    file = io.BytesIO()
    torch.save(value, file, _use_new_zipfile_serialization=False)
    return torch.load(io.BytesIO(file.getvalue()), map_location=DEVICE, weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, through_old_format])
def test_a_copy_keeps_sharing_within_itself(duplicate):
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], device=DEVICE)
    whole, column, empty = duplicate((x, x[:, 1], x.new_empty(0, 3)))
    column.zero_()
    assert_matches((whole, empty), (torch.tensor([[1.0, 0], [3, 0]]), torch.empty(0, 3)))
    assert_matches(pickle.loads(pickle.dumps(x)), torch.tensor([[1.0, 2], [3, 4]]))


def test_a_wider_view_leaves_a_storages_odd_end_alone():
    def doubled(x):
        torch.view_as_complex(x[:8].view(4, 2)).mul_(2j)
        return x.tolist()

    assert doubled(torch.arange(9.0, device=DEVICE)) == doubled(torch.arange(9.0))
