"""keras-hub's models stay on the device, and give the CPU's results."""

import numpy as np
import pytest
import tensorflow as tf
from comparing import assert_close, counting, normal, uniform

from clearwing import _instruments, _library

pytestmark = pytest.mark.long
keras = tf.keras

SIZES = {"vocabulary_size": 100, "num_layers": 2, "hidden_dim": 32, "intermediate_dim": 64}
GROUPED = {"num_query_heads": 4, "num_key_value_heads": 2}
FAMILIES = {
    "GPT2": {"num_heads": 4},
    "Llama": GROUPED,
    "Gemma": GROUPED | {"head_dim": 8},
    "Mixtral": GROUPED | {"num_experts": 4, "sliding_window": 4},
}


@pytest.fixture(scope="module")
def hub():
    import keras_hub

    return keras_hub


def generated(model, tokens, length):
    row = np.pad(tokens, (0, length - len(tokens))).astype("int32")[None]
    inputs = {"token_ids": row, "padding_mask": np.arange(length)[None] < len(tokens)}
    return model.generate(inputs, stop_token_ids=[-1])["token_ids"][0]


def cost_of_a_token(model, length):
    counts = []
    for count in (3, 7):
        with counting() as counted:
            generated(model, np.arange(length - count), length)
        counts.append(counted)
    return {name: (counts[1][name] - counts[0][name]) / 4 for name in counted}


def tiny(hub, family, sampler="greedy", mode=None):
    keras.utils.set_random_seed(0)
    backbone = getattr(hub.models, f"{family}Backbone")(**SIZES, **FAMILIES[family])
    model = getattr(hub.models, f"{family}CausalLM")(backbone, preprocessor=None)
    if mode:
        model.quantize(mode)
    model.compile(sampler=sampler)
    return model


def compare_tokens(*arguments):
    model = tiny(*arguments)
    tokens = generated(model, [5, 6, 7], 16)
    with tf.device("CPU"):
        reference = tiny(*arguments)
        reference.set_weights(model.get_weights())
        np.testing.assert_array_equal(tokens, generated(reference, [5, 6, 7], 16))
    return model


def test_pretrained_distilgpt2_gives_the_cpus_tokens(hub):
    def load():
        model = hub.models.GPT2CausalLM.from_preset("hf://distilbert/distilgpt2", preprocessor=None)
        model.compile(sampler="greedy")
        return model

    prompt = [464, 45400, 13112, 6645, 284, 262, 20450, 780]
    with tf.device("CPU"):
        expected = generated(load(), prompt, 40)
    model = load()
    np.testing.assert_array_equal(generated(model, expected[:37], 40), expected)
    with counting() as counted:
        tokens = generated(model, prompt, 40)
    np.testing.assert_array_equal(tokens, expected)
    assert len(set(tokens[8:])) > 10
    assert counted["plans_made"] == counted["steps_prepared"] == 0
    assert counted["bytes_to_host"] < 32 * 1024


@pytest.mark.parametrize(
    ("family", "mode"), [*((name, None) for name in FAMILIES), ("GPT2", "int8"), ("GPT2", "int4")]
)
def test_a_token_is_one_step_that_does_not_copy_the_cache(hub, family, mode):
    model = compare_tokens(hub, family, "greedy", mode)
    generated(model, np.arange(60), 64)
    short, long = cost_of_a_token(model, 16), cost_of_a_token(model, 64)
    assert long["steps_run"] == long["plans_run"] == 1 and long["plans_made"] == 0
    # The attention's scores grow, but by less than half of the cache.
    more_cache = 48 * 2 * 2 * model.backbone.hidden_dim * 4 // (1 if family == "GPT2" else 2)
    assert long["bytes_written"] - short["bytes_written"] < more_cache / 2


@pytest.mark.parametrize("sampler", ["beam", "contrastive"])
def test_searches_give_the_cpus_tokens(hub, sampler):
    compare_tokens(hub, "GPT2", sampler)


@pytest.mark.parametrize("sampler", ["top_k", "top_p", "random"])
def test_random_samplers_take_one_step_for_a_token(hub, sampler):
    model = tiny(hub, "GPT2", sampler)
    first, second = (generated(model, [5], 16) for _ in range(2))
    assert (first != second).any() and 0 <= first.min() <= first.max() < 100
    assert cost_of_a_token(model, 16)["plans_run"] == 1


ATTENDING = {name: FAMILIES[name] for name in ("GPT2", "Llama", "Gemma")} | {
    "Bert": {"num_heads": 4},
    "T5": {"num_heads": 4},
    "DebertaV3": {"num_heads": 4, "bucket_size": 16},
}


@pytest.mark.parametrize("family", ATTENDING)
def test_every_layers_attention_is_fused_and_gives_the_cpus_gradients(hub, family):
    def run():
        keras.utils.set_random_seed(0)
        model = getattr(hub.models, f"{family}Backbone")(**SIZES, **ATTENDING[family])
        tokens = np.random.default_rng(0).integers(100, size=(2, 64))
        given = {"token_ids": tokens, "segment_ids": tokens % 2}
        mask = np.arange(64) < np.array([[64], [40]])
        inputs = {
            name: tf.cast(given.get(name.split("coder_")[-1], mask), each.dtype)
            for name, each in model.input.items()
        }

        @tf.function
        def gradients():
            with tf.GradientTape() as tape:
                outputs = tf.nest.flatten(model(inputs, training=True))
                loss = sum(tf.reduce_mean(each * normal(*each.shape)) for each in outputs)
            found = tape.gradient(loss, model.trainable_variables)
            return [tf.convert_to_tensor(each) for each in found if each is not None]

        results.append([each.numpy() for each in gradients()])

    results = []
    kernels = [each.kernel for each in _instruments.time_launches(_library.devices()[0], run)]
    with tf.device("CPU"):
        run()
    assert_close(*(np.concatenate(each, axis=None) for each in results), 1e-4)
    layers = SIZES["num_layers"] * (3 if family == "T5" else 1)
    assert kernels.count("attention") == kernels.count("attention_gradient") == layers


def test_retinanet_detects_the_cpus_boxes(hub):
    def detector():
        keras.utils.set_random_seed(0)
        shape = {"image_shape": (64, 64, 3)}
        encoder = hub.models.ResNetBackbone(
            [64], [7], [64, 8, 8, 8], [1] * 4, [1, 2, 2, 2], "basic_block", **shape
        )
        backbone = hub.models.RetinaNetBackbone(encoder, 3, 7, True, **shape)
        decoder = hub.layers.NonMaxSuppression("yxyx", True, 0.5, 0.0, 8)
        return hub.models.RetinaNetObjectDetector(
            backbone, 3, "yxyx", prediction_decoder=decoder, preprocessor=None
        )

    images, model = 50 * uniform(2, 64, 64, 3), detector()
    found = model.predict(images, verbose=0)
    with tf.device("CPU"):
        reference = detector()
        reference.set_weights(model.get_weights())
        assert_close(found, reference.predict(images, verbose=0), 1e-4)
    assert found["num_detections"].min() > 0
