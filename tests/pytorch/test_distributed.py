"""Several devices and processes. Everything listens on loopback only."""

import socket
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from matching import DEVICE

TWO_DEVICES = {"POCL_DEVICES": "pthread pthread", "CLEARWING_DEVICE": "cpu,cpu"}


def test_a_group_that_names_no_back_end_takes_both_kinds_of_tensor(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.chdir(tmp_path)  # on Windows, the store takes only ASCII paths
    dist.init_process_group(store=dist.FileStore("store", 1), rank=0, world_size=1)
    try:
        for device in (DEVICE, "cpu"):
            gathered = [torch.zeros(2).to(device)]
            dist.all_gather(gathered, torch.ones(2).to(device))
            assert gathered[0].tolist() == [1, 1]
        layer = torch.nn.Linear(2, 1).to(DEVICE)
        model = torch.nn.parallel.DistributedDataParallel(layer, find_unused_parameters=True)
        model(torch.tensor([[1.0, 2.0]]).to(DEVICE)).sum().backward()
        assert layer.weight.grad.tolist() == [[1, 2]]
    finally:
        dist.destroy_process_group()


@pytest.mark.long
def test_a_program_for_nccl_runs_on_two_ranks(program, tmp_path):
    """`torchrun`'s own store would listen on every interface, so it gets one that has a socket."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        store = dist.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=server.detach())
    result = program(
        f"""
        import torch.distributed as dist
        from torch.distributed import run
        from torch.distributed.elastic.rendezvous import static_tcp_rendezvous

        static_tcp_rendezvous.TCPStore = lambda *_, **__: dist.TCPStore("127.0.0.1", {port})
        run.main([
            *("--nproc-per-node", "gpu", "--master-addr", "127.0.0.1", "--master-port", "{port}"),
            "{Path(__file__).with_name("each_rank.py")}",
        ])
        """,
        is_aliased=True,
        timeout=600,
        GLOO_SOCKET_IFNAME="lo",
        CLEARWING_STRICT="1",
        **TWO_DEVICES,
    )
    assert sorted(result.stdout.splitlines())[-2:] == ["rank 0 is right", "rank 1 is right"]
    assert store.num_keys() > 0
