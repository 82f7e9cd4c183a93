"""`clearwing run` and `clearwing.alias("torch.cuda")`, each in a process of its own."""

import os
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_programs_for_cuda(command):
    cases = HERE / "aliased_cases.py"
    result = command("run", "-m", "pytest", "-q", "-p", "no:cacheprovider", cases)
    assert " passed" in result.stdout


def test_the_alias_and_a_seed_may_come_after_the_import(program):
    result = program("""
        import torch
        torch.manual_seed(7)
        import clearwing.torch
        first = torch.rand(16, device="opencl").tolist()
        assert not torch.ones(1, device="opencl").is_cuda
        clearwing.alias("torch.cuda")
        torch.manual_seed(7)
        print(torch.rand(16, device="cuda").tolist() == first)
    """)
    assert result.stdout == "True\n" and result.stderr.count("Clearwing: PyTorch runs on") == 1


def test_boxes_stay_boxes_if_torchvision_came_first(program):
    result = program("""
        import clearwing
        from torchvision.tv_tensors import BoundingBoxes
        clearwing.alias("torch.cuda")
        boxes = BoundingBoxes([[0, 0, 1, 1]], format="XYXY", canvas_size=(2, 2))
        print(type(boxes.to("cuda")).__name__)
    """)
    assert result.stdout == "BoundingBoxes\n"


@pytest.mark.long
def test_an_unseeded_program_gets_a_new_seed(program):
    source = "import torch; print(torch.cuda.initial_seed())"
    seeds = {program(source, is_aliased=True).stdout for _ in range(2)}
    assert len(seeds) == 2


ON_THE_CPU = """
    import torch
    print(torch.cuda.is_available(), hasattr(torch, "opencl"), torch.ones(2).sum().item())
"""


def test_a_program_keeps_the_cpu_where_there_is_no_device(program):
    hidden = {"CLEARWING_DEVICE": "no such device", "CUDA_VISIBLE_DEVICES": ""}
    result = program(ON_THE_CPU, is_aliased=True, **hidden)
    assert result.stdout == "False False 2.0\n" and "PyTorch is left as it is" in result.stderr


def test_a_program_keeps_a_pytorch_that_is_too_old(program, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/torch.py").write_text("__version__ = '1.13.1'")
    result = program(
        "import torch; print(torch.__version__)", is_aliased=True, PYTHONPATH=f"{tmp_path}/old"
    )
    assert result.stdout == "1.13.1\n" and "needs PyTorch 2.10 or later" in result.stderr


def test_compiling_is_for_programs_that_keep_to_the_cpu(program):
    result = program(
        """
        import clearwing.torch, copy, torch
        graphs = []

        def counted(graph, inputs):
            graphs.append(graph)
            return graph.forward

        @torch.compile(backend=counted, fullgraph=True)
        def shifted(x):
            y = x.to(torch.device("cpu")) + torch.tensor([1.0]) + torch.zeros(2, device=x.device)
            return y if x.device.type == "cpu" and not x.is_cuda else -y

        assert shifted(torch.ones(2)).tolist() == [2, 2] and len(graphs) == 1
        weights = torch.ones(2, requires_grad=True)
        weights.grad = torch.ones(2)
        torch.compile(torch.optim.SGD([weights], 1).step, backend="eager")()
        assert weights.tolist() == [0, 0]

        model, x = torch.nn.Linear(2, 2).cuda(), torch.ones(2).cuda()
        in_place = copy.deepcopy(model)
        in_place.compile(backend=counted, fullgraph=True)
        compiled = torch.compile(model, backend=counted, dynamic=True)
        assert compiled._orig_mod is model
        assert compiled(x).tolist() == in_place(x).tolist() == model(x).tolist()
        compiled(x).backward(x)
        print(len(graphs), model.bias.grad.tolist())
        """,
        is_aliased=True,
    )
    assert result.stdout == "1 [1.0, 1.0]\n" and "clearwing.torch" not in result.stderr


@pytest.mark.long
def test_inductor_compiles_for_the_cpu_and_leaves_the_device_alone(program, tmp_path):
    result = program(
        """
        import torch
        from torch._inductor import metrics
        model, x = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.GELU()), torch.ones(2, 4)
        torch.testing.assert_close(torch.compile(model)(x), model(x))
        print(metrics.generated_kernel_count > 0, torch.cuda.is_initialized())

        @torch.compile(mode="max-autotune")
        def first_use(x):
            return x.to("cuda") + torch.ones(2, device="cuda")

        assert first_use(torch.ones(2)).tolist() == [2, 2]
        model.cuda().compile(mode="reduce-overhead", fullgraph=True)
        assert model(x.cuda()).tolist() == model.forward(x.cuda()).tolist()
        """,
        is_aliased=True,
        TORCHINDUCTOR_CACHE_DIR=os.fspath(tmp_path),
        TORCHINDUCTOR_COMPILE_THREADS="1",
    )
    assert result.stdout == "True False\n"
