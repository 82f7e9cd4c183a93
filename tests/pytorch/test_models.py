"""Whole models from torchvision, transformers and diffusers, against the CPU."""

import copy

import diffusers
import pytest
import torch
import torchvision
import transformers
from matching import DEVICE, assert_matches, counting
from tiers import among
from torch import nn

# One member of each family, and the smallest image that leaves its batch norms several pixels.
CLASSIFIERS = {
    **dict.fromkeys(["alexnet", "convnext_tiny", "densenet121", "efficientnet_b0"], 64),
    **dict.fromkeys(["efficientnet_v2_s", "googlenet", "mnasnet0_5", "mobilenet_v2"], 64),
    **dict.fromkeys(["mobilenet_v3_small", "regnet_y_400mf", "resnet18", "resnext50_32x4d"], 64),
    **dict.fromkeys(["shufflenet_v2_x0_5", "squeezenet1_1", "swin_t", "swin_v2_t"], 64),
    "vgg11_bn": 64,
    "wide_resnet50_2": 64,
    "inception_v3": 299,
    "maxvit_t": 224,
    "vit_b_32": 224,
}


def without_chance(model):
    for module in model.modules():
        if isinstance(module, nn.Dropout | torchvision.ops.StochasticDepth):
            module.p = 0.0
    return model


def changes_of_a_step(model, loss_of, data, device, dtype):
    """The loss, and how one step of plain descent moves each parameter and buffer."""
    model = copy.deepcopy(model).to(device, dtype)
    data = [each.to(device, dtype if each.is_floating_point() else None) for each in data]
    before = [each.double() for each in copy.deepcopy(model).cpu().state_dict().values()]
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    loss = loss_of(model, *data)
    loss.backward()
    optimizer.step()
    after = model.cpu().state_dict().values()
    return loss.item(), [new - old for old, new in zip(before, after, strict=True)]


def check_step(model, loss_of, *data):
    """An untrained network amplifies rounding, so the CPU's own in float32 sets the bound."""
    loss, exact = changes_of_a_step(model, loss_of, data, "cpu", torch.float64)
    sizes = torch.stack([each.norm() for each in exact])
    # Some gradients, such as a bias's before batch norm, are nothing but rounding.
    sizes = sizes.clamp_min(sizes[sizes > 0].median())

    def errors(device):
        own_loss, changes = changes_of_a_step(model, loss_of, data, device, torch.float32)
        assert own_loss == pytest.approx(loss, rel=1e-4)
        return torch.stack([(a - b).norm() for a, b in zip(changes, exact, strict=True)]) / sizes

    ours, theirs = errors(DEVICE), errors("cpu")
    assert ours.median() < 1e-3
    # One activation that rounds to the other side of a ReLU can move a gradient by a few percent.
    assert (ours < (10 * theirs).clamp_min(0.03)).all()


def classification_loss(model, images, labels):
    scores = model(images)
    heads = scores if isinstance(scores, tuple) else [scores]
    return sum(nn.functional.cross_entropy(each, labels) for each in heads)


@among("name", CLASSIFIERS, ["resnet18"])
def test_a_classifier_trains_as_on_the_cpu(name):
    options = {"init_weights": True} if name in ("googlenet", "inception_v3") else {}
    model = without_chance(torchvision.models.get_model(name, num_classes=10, **options))
    if name.startswith("vit"):
        nn.init.normal_(model.heads.head.weight, std=0.02)  # zeros would leave the rest untrained
    size = CLASSIFIERS[name]
    rows = 4 if size < 100 else 2
    check_step(
        model, classification_loss, torch.randn(rows, 3, size, size), torch.randint(10, (rows,))
    )


def small_unet():
    return diffusers.UNet2DModel(
        sample_size=16,
        block_out_channels=(16, 32),
        layers_per_block=1,
        norm_num_groups=8,
        down_block_types=("DownBlock2D", "AttnDownBlock2D"),
        up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    )


@pytest.mark.long
def test_a_diffusion_model_trains_as_on_the_cpu():
    def loss_of(model, images, noise, times):
        noisy = diffusers.DDPMScheduler().add_noise(images, noise, times)
        return nn.functional.mse_loss(model(noisy, times).sample, noise)

    images, noise = torch.randn(2, 2, 3, 16, 16)
    check_step(small_unet(), loss_of, images, noise, torch.tensor([30, 700]))


@pytest.mark.long
def test_a_diffusion_model_samples_as_on_the_cpu():
    pipeline = diffusers.DDPMPipeline(small_unet(), diffusers.DDPMScheduler())

    def sample():
        generator = torch.Generator().manual_seed(0)
        return pipeline(2, generator, num_inference_steps=8, output_type="np").images

    expected = sample()
    pipeline.to(DEVICE)
    with counting() as grown:
        torch.testing.assert_close(sample(), expected, atol=1e-3, rtol=0)
    assert grown["launches"] > 0


def check_generation(model, inputs, **options):
    options |= {"do_sample": False, "return_dict_in_generate": True, "output_logits": True}
    expected = model.generate(**inputs, **options)
    inputs = {name: value.to(DEVICE) for name, value in inputs.items()}
    actual = model.to(DEVICE).generate(**inputs, **options)
    assert_matches(actual.sequences, expected.sequences)
    assert_matches(actual.logits, expected.logits, atol=2e-3, rtol=1e-4)


def test_a_small_language_model_generates_as_on_the_cpu():
    settings = {"n_embd": 32, "n_layer": 2, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=100, **settings)).eval()
    prompt = {"input_ids": torch.tensor([[0, 5, 9], [7, 3, 4]])}
    prompt["attention_mask"] = (prompt["input_ids"] > 0).long()
    check_generation(model, prompt, max_new_tokens=6, pad_token_id=0)


@pytest.mark.long
def test_distilgpt2_generates_as_on_the_cpu():
    name = "distilbert/distilgpt2"
    prompt = transformers.AutoTokenizer.from_pretrained(name)(
        "An old card can", return_tensors="pt"
    )
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    check_generation(model, prompt, max_new_tokens=24)
    assert model.lm_head.weight is model.transformer.wte.weight


@pytest.mark.long
def test_whisper_transcribes_as_on_the_cpu():
    name = "openai/whisper-tiny"
    seconds = torch.arange(48000) / 16000
    sound = torch.sin(2 * torch.pi * 220 * seconds * (1 + seconds)) * torch.sin(9 * seconds) ** 2
    extract = transformers.AutoFeatureExtractor.from_pretrained(name)
    features = extract(sound.numpy(), sampling_rate=16000, return_tensors="pt")
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
    check_generation(model, features, language="en", min_new_tokens=6, max_new_tokens=12)
