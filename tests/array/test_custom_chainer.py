"""Chainer 7.8 through the alias, against itself on NumPy. docs/cuda-kernels.md has its install."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.long
EXAMPLES = Path(__file__).parents[2] / "examples"


def figures(result):
    """Return the rows of the example's table."""
    rows = result.stdout.replace("\x1b[J", "").splitlines()[2:]
    return [[float(cell) for cell in row.split()] for row in rows]


@pytest.mark.parametrize(("model", "accuracy"), [("mlp", 0.75), ("conv", 0.78)])
def test_training_follows_numpy(command, python, model, accuracy):
    arguments = EXAMPLES / "chainer_mnist.py", "--model", model, "--examples", 6000
    ours = command("run", *arguments)
    assert "clearwing" in ours.stdout.splitlines()[0]
    [(_, loss, _, reached)] = figures(ours)
    [(_, expected_loss, _, _)] = figures(python(*arguments, "--device=-1"))
    assert loss == pytest.approx(expected_loss, rel=0.01)
    assert reached > accuracy


def test_steps_of_resnet50(command, python):
    arguments = EXAMPLES / "chainer_mnist.py", "--model", "resnet", "--epochs", 2
    losses = [row[1] for row in figures(command("run", *arguments))]
    expected = [row[1] for row in figures(python(*arguments, "--device=-1"))]
    assert losses == pytest.approx(expected, rel=0.01)
    assert losses[1] < losses[0]


# The functions whose kernels Chainer generates, or that use the most C++.
FUNCTIONS = """
from chainer_mnist import chainer, functions as F, np
import cupy
boxes, batch = np.array([[0, 1, 4, 5], [1, 0, 3, 3]], "f"), np.array([1, 0], "i")
labels = np.array([[0, 2], [1, 1]], "i")
cases = [
    (lambda xp, x, w: F.convolution_nd(x, w, pad=1), (2, 3, 4, 5, 4), (2, 3, 2, 3, 2)),
    (lambda xp, x: F.max_pooling_nd(x, 2), (2, 3, 4, 5, 4)),
    (lambda xp, x: F.average_pooling_nd(x, 2), (2, 3, 4, 5, 4)),
    (lambda xp, x: F.roi_max_align_2d(x, xp.array(boxes), xp.array(batch), 2, 1), (2, 3, 6, 6)),
    (lambda xp, *x: sum(F.tree_lstm(*x)), (3, 4), (3, 4), (3, 20)),
    (lambda xp, *x: sum(F.lstm(*x)), (3, 4), (3, 16)),
    (lambda xp, w: F.embed_id(xp.array(labels), w), (3, 4)),
    (lambda xp, *x: F.connectionist_temporal_classification(x, xp.array(labels), 3), *[(2, 4)] * 4),
]
for function, *shapes in cases:
    results = []
    for xp in (np, cupy):
        normal = np.random.default_rng(0).standard_normal
        inputs = [chainer.Variable(xp.array(normal(shape, "f"))) for shape in shapes]
        output = function(xp, *inputs)
        F.sum(output * output).backward()
        results.append([cupy.asnumpy(each) for each in (output.array, *(x.grad for x in inputs))])
    for expected, got in zip(*results):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)
"""


def test_functions_and_their_gradients(command, tmp_path):
    (tmp_path / "compare.py").write_text(FUNCTIONS)
    command("run", "compare.py", PYTHONPATH=str(EXAMPLES))
