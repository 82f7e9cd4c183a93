"""Programs that train with other libraries, on the CPU and then on "cuda", and compare the two.

test_libraries.py names the functions to run, under `clearwing run` and in strict mode.
"""

import copy
import sys

import numpy as np
import torch


def assert_same(found, expected, **tolerances):
    assert all(each.is_opencl for each in found.values())
    torch.testing.assert_close(found, expected, check_device=False, **tolerances)


def lightning():
    import lightning

    class Regression(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 4)

        def training_step(self, batch):
            loss = torch.nn.functional.mse_loss(self.layer(batch), batch.flip(1))
            self.log("loss", loss)
            return loss

        def on_train_end(self):
            self.last = {name: each.detach().clone() for name, each in self.named_parameters()}

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    def fit(accelerator):
        lightning.seed_everything(0)
        model = Regression()
        batches = torch.utils.data.DataLoader(torch.randn(16, 4), 8, pin_memory=True)
        trainer = lightning.Trainer(accelerator=accelerator, max_epochs=2, logger=False)
        trainer.fit(model, batches)
        return model.last, Regression.load_from_checkpoint(
            trainer.checkpoint_callback.best_model_path
        )

    (expected, _), (found, restored) = fit("cpu"), fit("gpu")
    assert_same(found, expected)
    assert_same(dict(restored.state_dict()), expected)


def keras():
    import keras

    random = np.random.default_rng(0)
    x, y = random.normal(size=(16, 6, 6, 2)).astype("f"), random.integers(3, size=16)

    def fit():
        layers = keras.layers
        model = keras.Sequential(
            [
                keras.Input((6, 6, 2)),
                layers.Conv2D(4, 3),
                layers.ReLU(),
                layers.Flatten(),
                layers.Dense(3),
            ]
        )
        random = np.random.default_rng(1)
        model.set_weights([random.normal(0, 0.2, each.shape) for each in model.weights])
        model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        losses = model.fit(x, y, batch_size=8, epochs=2, shuffle=False, verbose=0).history["loss"]
        weights = {index: each.value.detach() for index, each in enumerate(model.weights)}
        return weights, [*losses, *model.predict(x[:8], verbose=0).ravel()]

    with keras.device("cpu"):
        expected = fit()
    assert all(each.is_cpu for each in expected[0].values())
    found = fit()
    assert_same(found[0], expected[0])
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-5, atol=1e-5)


def fine_tune(model):
    import transformers

    words = torch.randint(1, model.config.vocab_size, (8, 8), generator=torch.manual_seed(0))
    data = [
        {"input_ids": row, "attention_mask": torch.arange(8) < 5 + index % 4, "labels": index % 2}
        for index, row in enumerate(words)
    ]

    def train(use_cpu):
        # Adam divides by the size of a gradient, so it would magnify the rounding of those near 0.
        settings = transformers.TrainingArguments(
            "trained",
            use_cpu=use_cpu,
            per_device_train_batch_size=4,
            per_device_eval_batch_size=4,
            num_train_epochs=1,
            learning_rate=1e-3,
            adam_epsilon=1e-4,
            report_to=[],
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(copy.deepcopy(model), settings, train_dataset=data)
        loss = trainer.train().training_loss
        return dict(trainer.model.state_dict()), [loss, *trainer.predict(data).predictions.ravel()]

    expected, found = train(True), train(False)
    assert all(each.is_cpu for each in expected[0].values())
    assert not torch.equal(expected[0]["classifier.weight"], model.classifier.weight)
    assert_same(found[0], expected[0])
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-4, atol=1e-4)
    restored = type(model).from_pretrained("trained/checkpoint-2", device_map="cuda")
    assert_same(dict(restored.state_dict()), found[0], rtol=0, atol=0)


NO_DROPOUT = {"dropout": 0.0, "attention_dropout": 0.0, "seq_classif_dropout": 0.0}


def distilbert():
    import transformers

    torch.manual_seed(0)
    sizes = {"vocab_size": 32, "dim": 16, "hidden_dim": 16, "n_layers": 1, "n_heads": 2}
    config = transformers.DistilBertConfig(max_position_embeddings=8, **sizes, **NO_DROPOUT)
    fine_tune(transformers.DistilBertForSequenceClassification(config))


def pretrained_distilbert():
    import transformers

    torch.manual_seed(0)
    kind = transformers.DistilBertForSequenceClassification
    fine_tune(kind.from_pretrained("distilbert/distilbert-base-uncased", **NO_DROPOUT))


def safetensors():
    from safetensors import safe_open
    from safetensors.torch import load_file, save_file

    expected = {"whole": torch.arange(6).view(2, 3), "half": torch.ones(2, dtype=torch.bfloat16)}
    save_file({name: each.cuda() for name, each in expected.items()}, "tensors.safetensors")
    for device in ("cuda", "cuda:0", 0):
        assert_same(load_file("tensors.safetensors", device=device), expected)
    with safe_open("tensors.safetensors", "pt", device="cuda") as file:
        assert_same({0: file.get_slice("whole")[1:]}, {0: expected["whole"][1:]})


for name in sys.argv[1:]:
    globals()[name]()
    print(f"\n{name} matches")
