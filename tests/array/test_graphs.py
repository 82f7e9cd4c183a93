"""cupy.cuda.Graph: captured work runs only when it is launched, on what its arrays then hold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clearwing
import clearwing.array as cp
from clearwing.array.cupyx.scipy import interpolate, ndimage


def captured(work):
    with cp.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        try:
            assert stream.is_capturing()
            results = work()
        finally:
            graph = stream.end_capture()
    assert not stream.is_capturing()
    return graph, results


def test_a_launch_updates_old_arrays_and_fills_new_ones():
    host = np.arange(8, dtype="f")
    x, total = cp.asarray(host), cp.zeros(8, "f")

    def work():
        total[...] += x * x
        x[2:4] = -x[:2]
        return (total + 1)[::2]

    graph, result = captured(work)
    assert_array_equal(total.get(), 0)
    expected, before = np.zeros(8, "f"), clearwing.stats()
    for turn in range(3):
        earlier, earlier_values = total.copy(), expected.copy()
        graph.launch()
        expected += host * host
        host[2:4] = -host[:2]
        for got, wanted in (total, expected), (x, host), (result, expected[::2] + 1):
            assert_array_equal(got.get(), wanted)
        assert_array_equal(earlier.get(), earlier_values)
        x.set(host := host + turn)
    grown = {
        name: clearwing.stats()[name] - before[name] for name in ("steps_run", "steps_prepared")
    }
    assert grown == {"steps_run": 3, "steps_prepared": 0}


def test_kernels_are_captured_and_tables_outlive_the_capture():
    twice = cp.ElementwiseKernel("T x", "T y", "y = 2 * x + y", "twice")
    x, y, weights = cp.asarray(np.arange(6, dtype="f")), cp.zeros(6, "f"), np.array([1.0, 0, 7])
    graph, smooth = captured(lambda: ndimage.correlate1d(twice(x, y), weights, mode="constant"))
    expected = np.correlate(np.arange(6), weights, "same")
    assert_allclose(ndimage.correlate1d(x, weights, mode="constant").get(), expected)
    graph.launch()
    graph.launch()
    assert_allclose(smooth.get(), 4 * expected)


def test_an_empty_graph_and_one_whose_arrays_are_dropped():
    captured(lambda: None)[0].launch()
    kept = [cp.asarray(np.ones(8, "f"))]
    graph, result = captured(lambda: kept.pop() + 1)
    graph.launch()
    assert_array_equal(result.get(), 2)


@pytest.mark.parametrize(
    ("work", "error", "words"),
    [
        (lambda x: x.get(), RuntimeError, "read an array"),
        (lambda x: cp.cuda.Device().synchronize(), RuntimeError, "wait"),
        (lambda x: x.__dlpack__(), RuntimeError, "DLPack"),
        (lambda x: cp.random.rand(3), NotImplementedError, "random"),
        (lambda x: cp.cuda.Stream().begin_capture(), RuntimeError, "already"),
    ],
)
def test_what_cannot_be_captured_raises(work, error, words):
    x = cp.asarray(np.ones(8, "f"))
    with pytest.raises(error, match=words):
        captured(lambda: work(x))
    assert_array_equal(x.get(), 1)


def test_events_fork_and_join_streams_in_a_capture():
    x, side, forked = cp.asarray(np.ones(8, "f")), cp.cuda.Stream(), cp.cuda.Event()

    def work():
        assert not cp.cuda.Stream.null.is_capturing()
        doubled = x * 2
        forked.record()
        side.wait_event(forked)
        with side:
            result = doubled + 1
        cp.cuda.get_current_stream().wait_event(side.record())
        return result

    graph, result = captured(work)
    x += 1
    graph.launch()
    assert_array_equal(result.get(), 5)


def test_a_capture_needs_a_stream_and_a_beginning():
    with pytest.raises(RuntimeError, match="default"):
        cp.cuda.Stream.null.begin_capture()
    with pytest.raises(RuntimeError, match="no graph"):
        cp.cuda.Stream().end_capture()


def test_an_empty_array_that_was_made_in_the_capture_is_an_input():
    graph, (given, doubled) = captured(lambda: (given := cp.empty(4, "f"), given * 2))
    given[...] = cp.arange(4, dtype="f")
    graph.launch()
    assert_array_equal(doubled.get(), [0, 2, 4, 6])


@pytest.mark.long
def test_an_interpolator_needs_no_launch_of_the_graph_that_first_used_it():
    points = cp.asarray([[0, 0], [1, 0], [0, 1], [1, 1.1], [0.4, 0.5]])
    plane = interpolate.LinearNDInterpolator(points, points.sum(1))
    queries = cp.asarray([[0.1, 0.5], [0.9, 0.5], [0.5, 0.1], [0.5, 0.9]])
    captured(lambda: plane(queries))
    assert_allclose(plane(queries).get(), [0.6, 1.4, 0.6, 1.4])
