"""A program for CUDA and NCCL, which test_distributed.py starts twice with `torchrun`."""

import copy
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
torch.cuda.set_device(device)
dist.init_process_group("nccl", device_id=device)
rank = dist.get_rank()
peer = 1 - rank


def own():
    return torch.tensor([1.0, 2.0], device="cuda") + 10 * rank


def blank(count=2):
    return torch.zeros(count, device="cuda")


def check(found, expected):
    assert all(each.device == device for each in (found if isinstance(found, list) else [found]))
    found = [each.tolist() for each in found]
    assert found == expected, (found, expected)


def check_collectives():
    both = [[1, 2], [11, 12]]
    dist.all_reduce(x := own())
    check(x, [12, 14])
    work = dist.all_reduce(x := own(), dist.ReduceOp.MAX, async_op=True)
    assert work.wait()
    check(work.get_future().wait(), [both[1]])
    dist.all_reduce(x := own(), dist.ReduceOp.AVG, dist.new_group([0, 1], backend="nccl"))
    check(x, [6, 7])
    dist.broadcast((x := own().repeat(2))[::2], 1)
    check(x, [11, both[rank][1]] * 2)
    dist.reduce(x := own(), 0)
    if rank == 0:
        check(x, [12, 14])
    dist.all_gather(parts := [blank(), blank()], own())
    check(parts, both)
    dist.all_gather_into_tensor(x := blank(4), own())
    check(x, [1, 2, 11, 12])
    dist.gather(own(), parts := [blank(), blank()] if rank else None, 1)
    if rank:
        check(parts, both)
    dist.scatter(x := blank(), [own(), -own()] if rank else None, 1)
    check(x, [[11, 12], [-11, -12]][rank])
    dist.reduce_scatter_tensor(x := blank(1), own())
    check(x, [12 + 2 * rank])
    dist.reduce_scatter(x := blank(1), list(own().split(1)))
    check(x, [12 + 2 * rank])
    dist.all_to_all_single(x := blank(), own())
    check(x, [1 + rank, 11 + rank])
    dist.all_reduce(host := torch.ones(1))
    assert host.item() == 2
    dist.barrier()
    dist.barrier(device_ids=[device.index])


def check_messages():
    theirs = [1 + 10 * peer, 2 + 10 * peer]
    if rank:
        x = blank()
        assert dist.recv(x) == 0
        check(x, theirs)
    else:
        dist.send(own(), 1)
    both_receive_first = [
        dist.P2POp(dist.irecv, x := blank(), peer),
        dist.P2POp(dist.isend, own(), peer),
    ]
    for work in dist.batch_isend_irecv(both_receive_first):
        work.wait()
    check(x, theirs)
    dist.all_gather_object(objects := [None, None], {"x": own()})
    assert objects[peer]["x"].tolist() == theirs and objects[peer]["x"].device.index == peer
    dist.broadcast_object_list(objects := [rank], 1, device=device)
    assert objects == [1]


def train(model, x):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
    return [each.detach().cpu() for each in (*model.parameters(), *model.buffers())]


def check_training():
    torch.manual_seed(0)
    x, first = torch.randn(8, 4), nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    expected = train(copy.deepcopy(first), x)
    unused = {"find_unused_parameters": True, "gradient_as_bucket_view": True}
    for options in ({}, unused, {"static_graph": True}):
        model = copy.deepcopy(first).cuda()
        model[0].weight.data += rank  # which wrapping undoes
        model = nn.parallel.DistributedDataParallel(model, device_ids=[device.index], **options)
        if options is unused:
            model.register_comm_hook(None, allreduce_hook)
        torch.testing.assert_close(train(model, x.chunk(2)[rank]), expected)
    if rank == 0:
        model = nn.DataParallel(copy.deepcopy(first).cuda())
        assert model.device_ids == [0, 1]
        torch.testing.assert_close(train(model, x), expected)


def check_shared_norm():
    torch.manual_seed(0)
    x, first = torch.randn(8, 2, 5), nn.Sequential(nn.Conv1d(2, 3, 1), nn.BatchNorm1d(3), nn.Tanh())
    model = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(first)).cuda()
    model = nn.parallel.DistributedDataParallel(model, device_ids=[device.index])
    torch.testing.assert_close(train(model, x.chunk(2)[rank]), train(first, x))


def check_placement():
    for tensor in (own(), blank(), torch.ones(1).cuda(), torch.ones(1).to("cuda")):
        assert tensor.device == device
    with torch.cuda.device(peer):
        there = own()
        assert there.device.index == torch.accelerator.current_device_index() == peer
    check(there.cuda(), own().tolist())


check_placement()
check_collectives()
check_messages()
check_training()
check_shared_norm()
dist.destroy_process_group()
print(f"rank {rank} is right\n", end="")
