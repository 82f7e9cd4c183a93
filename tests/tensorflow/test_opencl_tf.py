"""OpenCL-Tensorflow's API, against stock TensorFlow on the CPU."""

import contextlib
import importlib
import inspect

import numpy as np
import pytest
import tensorflow as tf
from comparing import DEVICE, assert_close, check, normal, placed_on
from models import L, keras

import clearwing
import opencl_tf as ocl
from opencl_tf import layers

pytestmark = pytest.mark.versions

IMAGES = normal(2, 6, 5, 3)
MODULES = {
    "batchnorm": "batch_norm_training batch_norm_inference batch_norm_grad",
    "conv2d": "conv2d conv2d_backprop_input conv2d_backprop_filter",
    "dense": "dense dense_backprop_input dense_backprop_weight dense_backprop_bias",
    "depthwise_conv2d": (
        "depthwise_conv2d depthwise_conv2d_backprop_input depthwise_conv2d_backprop_filter"
    ),
    "relu": "relu relu_grad",
    "sigmoid": "sigmoid sigmoid_grad",
    "upsampling": "upsampling_bilinear_2d upsampling_bilinear_2d_grad",
}


def check_pair(forward, reference, backward, *arrays):
    """Check a function, and that `backward(grad, *arrays)` gives its reference's gradients."""
    check(forward, *arrays, reference=reference)
    with placed_on("CPU"), tf.GradientTape() as tape:
        inputs = [tf.constant(each) for each in arrays]
        tape.watch(inputs)
        y = tf.nest.flatten(reference(*inputs))[0]
        grad = normal(*y.shape, seed=1)  # a gradient equal to the input would nearly cancel
        expected = tape.gradient(y, inputs, tf.constant(grad))
    actual = tf.nest.flatten(backward(grad, *arrays))
    assert all(each.device.endswith(DEVICE) for each in actual)
    assert_close(actual, expected)


def test_every_name_is_where_programs_import_it_from():
    for module, names in MODULES.items():
        for name in names.split():
            function = getattr(importlib.import_module(f"opencl_tf.ops.{module}"), name)
            assert function is getattr(ocl, name) is getattr(ocl.ops, name)
            raw = getattr(ocl.raw_ops, "opencl_" + name.replace("_2d", "2d"))
            assert raw.__doc__ == function.__doc__
    assert ocl.__version__ == clearwing.__version__


@pytest.mark.parametrize("name", ["conv2d", "depthwise_conv2d"])
def test_convolutions(name):
    forward, for_input, for_filter = (getattr(ocl, each) for each in MODULES[name].split())
    window, w = ((1, 2, 2, 1), "SAME"), normal(3, 3, 3, 2)
    check_pair(
        lambda x, w: forward(x, w, *window),
        lambda x, w: getattr(tf.nn, name)(x, w, list(window[0]), window[1]),
        lambda grad, x, w: (
            for_input(x.shape, w, grad, *window),
            for_filter(x, tf.shape(w), grad, *window),
        ),
        IMAGES,
        w,
    )
    raw = getattr(ocl.raw_ops, f"opencl_{name}")
    by_keyword = raw(input=IMAGES, filter=w, strides=[1, 1, 1, 1], padding="SAME", name="layer")
    assert_close(by_keyword, forward(IMAGES.astype(np.float64), w.tolist()), 0)


def test_depthwise_strides_may_differ():
    """The CPU refuses them, so the reference picks from an unstrided result."""
    check(
        lambda x, w: ocl.depthwise_conv2d(x, w, (1, 1, 2, 1), "valid"),
        IMAGES,
        normal(3, 3, 3, 1),
        reference=lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "VALID")[:, :, ::2],
    )


def test_batch_norm():
    def reference(x, gamma, beta):
        mean, variance = tf.nn.moments(x, [0, 1, 2])
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, 0.01), mean, variance

    def backward(grad, x, gamma, beta):
        _, mean, variance = ocl.batch_norm_training(x, gamma, beta, 0.01)
        return ocl.batch_norm_grad(grad, x, gamma, mean, variance, 0.01)

    gamma, beta, mean, variance = normal(4, 3)
    forward = tf.function(
        lambda *inputs: ocl.batch_norm_training(*inputs, epsilon=0.01),
        input_signature=[tf.TensorSpec([None] * rank) for rank in (4, 1, 1)],
    )
    check_pair(forward, reference, backward, IMAGES, gamma, beta)
    expected = (IMAGES - mean) / np.sqrt(variance**2 + 1e-3) * gamma + beta
    assert_close(ocl.batch_norm_inference(IMAGES, gamma, beta, mean, variance**2), expected)


def test_dense_and_activations():
    def dense_backward(grad, x, w, _):
        weight = ocl.dense_backprop_weight(x, grad)
        return ocl.dense_backprop_input(grad, w), weight, ocl.dense_backprop_bias(grad)

    x = normal(4, 5)
    check_pair(ocl.dense, lambda x, w, b: x @ w + b, dense_backward, x, normal(5, 3), normal(3))
    check_pair(ocl.relu, lambda x: tf.maximum(x, 0), ocl.relu_grad, x)
    logistic = lambda x: 1 / (1 + tf.exp(-x))  # noqa: E731
    check_pair(ocl.sigmoid, logistic, lambda grad, x: ocl.sigmoid_grad(ocl.sigmoid(x), grad), x)


def test_upsampling():
    upsample = lambda x: ocl.upsampling_bilinear_2d(x, [2, 3])  # noqa: E731
    check_pair(
        upsample,
        lambda x: tf.image.resize(x, (12, 15)),
        lambda grad, x: ocl.upsampling_bilinear_2d_grad(grad, x.shape, (2, 3)),
        IMAGES,
    )
    any_size = tf.function(upsample, input_signature=[tf.TensorSpec([None, None, None, 3])])
    assert_close(any_size(IMAGES), upsample(IMAGES))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: layers.OpenCLUpSampling2D(interpolation="nearest"), "bilinear"),
        (lambda: layers.OpenCLDense(4, "relu"), "activation="),
        (lambda: layers.OpenCLSigmoid(activation="tanh"), "tanh"),
        (lambda: ocl.upsampling_bilinear_2d(IMAGES, (2, 0)), "scale factors"),
        (lambda: ocl.upsampling_bilinear_2d_grad(IMAGES, IMAGES.shape, (2, 2)), "grad_out"),
        (lambda: ocl.batch_norm_training(IMAGES, [1], [0, 0, 0]), "gamma.*3 channels"),
        (lambda: ocl.conv2d(IMAGES, normal(3, 3, 2, 4)), "depth|channels"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=words):
        mistake()


def our_model():
    return keras.Sequential(
        [
            keras.Input(IMAGES.shape[1:]),
            layers.OpenCLConv2D(4, 3, 2, "SAME", "he_uniform"),
            layers.OpenCLBatchNormalization(0.5),
            layers.OpenCLReLU(max_value=2),
            L.Conv2D(4, 1),
            layers.OpenCLDepthwiseConv2D(3, depth_multiplier=2),
            layers.OpenCLUpSampling2D(),
            layers.OpenCLConv2D(2, 1, use_bias=True, activation="tanh"),
            L.Flatten(),
            layers.OpenCLDense(2),
            layers.OpenCLSigmoid(),
        ]
    )


def stock_model():
    return keras.Sequential(
        [
            keras.Input((6, 5, 3)),
            L.Conv2D(4, 3, 2, "same", use_bias=False),
            L.BatchNormalization(momentum=0.5),
            L.ReLU(max_value=2),
            L.Conv2D(4, 1),
            L.DepthwiseConv2D(3, padding="same", depth_multiplier=2, use_bias=False),
            L.UpSampling2D(interpolation="bilinear"),
            L.Conv2D(2, 1, activation="tanh"),
            L.Flatten(),
            L.Dense(2),
            L.Activation("sigmoid"),
        ]
    )


@pytest.fixture(scope="module")
def trained():
    model = our_model()
    model.compile("sgd", "mse")
    losses = model.fit(IMAGES, np.eye(2, dtype=np.float32), epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    return model


@pytest.mark.slow
def test_weights_have_their_old_attributes(trained):
    norm, depthwise = trained.layers[1], trained.layers[4]
    named = [norm.gamma, norm.beta, norm.moving_mean, norm.moving_var, depthwise.kernel]
    assert list(map(id, named)) == list(map(id, norm.weights + depthwise.weights))
    assert (norm.moving_var.numpy() != 1).all()


@pytest.mark.parametrize("file", ["model.keras", "model.h5"])
def test_layers_survive_save_and_load(trained, tmp_path, file):
    trained.save(tmp_path / file)
    loaded = keras.models.load_model(tmp_path / file, compile=False)
    assert list(map(type, loaded.layers)) == list(map(type, trained.layers))
    assert_close(loaded(IMAGES), trained(IMAGES), 0)


def test_weights_filed_under_the_old_class_names_load(trained, tmp_path):
    file = str(tmp_path / "old.weights.h5")
    with contextlib.ExitStack() as undo:
        for layer in (getattr(layers, name) for name in layers.__all__):
            undo.callback(setattr, layer, "__name__", layer.__name__)
            layer.__name__ = layer.__qualname__
        trained.save_weights(file)
    model = our_model()
    model.load_weights(file)
    assert_close(model.get_weights(), trained.get_weights(), 0)
    assert layers.OpenCLDense.__name__ == "Dense"


def test_weights_move_to_stock_tensorflow_and_back(trained, program, tmp_path):
    """The same process then imports the package too late for the device."""
    trained.save_weights(str(tmp_path / "ours.weights.h5"))
    np.savez(tmp_path / "data.npz", x=IMAGES, y=trained(IMAGES))
    program(
        """
        import sys, numpy as np, pytest, tensorflow as tf
        keras, L, data = tf.keras, tf.keras.layers, np.load("data.npz")
        """,
        inspect.getsource(stock_model),
        """
        model = stock_model()
        model.load_weights("ours.weights.h5")
        np.testing.assert_allclose(model(data["x"]), data["y"], atol=1e-5)
        model = stock_model()
        model(data["x"], training=True)
        model.save_weights("stock.weights.h5")
        np.save("stock.npy", model(data["x"]))
        assert "clearwing" not in sys.modules

        with pytest.warns(RuntimeWarning, match="CPU.*already run an op") as caught:
            import opencl_tf, opencl_tf.layers
            from opencl_tf.ops.relu import relu
            y = opencl_tf.layers.OpenCLReLU()(relu([-1, 2]))
        assert [each.filename for each in caught if "opencl_tf" in str(each.message)] == [__file__]
        assert y.device.endswith("CPU:0") and y.numpy().tolist() == [0, 2]
        """,
    )
    model = our_model()
    model.load_weights(str(tmp_path / "stock.weights.h5"))
    assert_close(model(IMAGES), np.load(tmp_path / "stock.npy"))
