"""Sparse gradients, and the optimisers that take them."""

import copy

import pytest
import torch
from matching import DEVICE, assert_matches
from torch import nn, optim

from clearwing.torch import FallbackWarning

IDS = torch.tensor([[[1, 4, 1], [0, 7, 4]], [[2, 2, 4], [9, 1, 3]]])


@pytest.mark.parametrize(
    ("table", "optimizer", "options"),
    [
        (nn.Embedding, optim.SparseAdam, {}),
        (nn.EmbeddingBag, optim.SparseAdam, {"maximize": True}),
        (nn.Embedding, optim.Adagrad, {}),
        (nn.Embedding, optim.SGD, {"momentum": 0.9}),
    ],
)
def test_an_embedding_trains(table, optimizer, options):
    """Two passes add to each gradient, and rows that a step leaves out keep their state."""

    def trained(model):
        update = optimizer(model.parameters(), lr=0.1, **options)
        for ids in [*IDS.to(model.weight.device)] * 2:
            update.zero_grad()
            for part in (ids, ids[:1]):
                model(part).sin().sum().backward()
            update.step()
        assert model.weight.grad.is_sparse
        return model.weight, model.weight.grad.to_dense()

    model = table(10, 4, padding_idx=0, sparse=True)
    assert_matches(trained(copy.deepcopy(model).to(DEVICE)), trained(model), rtol=1e-4, atol=1e-5)


def test_a_sparse_tensor_moves_both_ways():
    x = torch.randn(3, 4).relu()
    assert_matches((x.to_sparse().to(DEVICE) * 2).to_dense(), x * 2)
    torch.testing.assert_close(x.to(DEVICE).to_sparse().cpu(), x.to_sparse())


def test_other_ops_run_on_the_cpu(lenient):
    x = torch.randn(3, 3).relu()
    with pytest.warns(FallbackWarning):
        product = x.to(DEVICE).to_sparse() * x.to(DEVICE).to_sparse()
    assert_matches(product.to_dense(), x * x)


def test_a_sparse_tensor_takes_new_data():
    x = torch.sparse_coo_tensor([[1, 1]], [2.0, 3.0], (3,), check_invariants=True).to(DEVICE)
    x.data = x.data.coalesce()
    assert x.values().tolist() == [5]
