"""The examples, as a user runs them."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.long


def test_the_conv_net_learns(command):
    result = command("run", EXAMPLES / "torch_conv_net.py", "--at-least", 87, CLEARWING_STRICT="1")
    assert "on cuda" in result.stdout and "Clearwing: PyTorch runs on" in result.stderr


def test_the_language_model_learns_its_text(command):
    result = command("run", EXAMPLES / "torch_language_model.py", timeout=900, CLEARWING_STRICT="1")
    before, _, after = result.stdout.partition("After:")
    assert "two thousand multipliers" not in before
    assert "two thousand multipliers" in after
