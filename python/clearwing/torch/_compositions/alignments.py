"""The loss of connectionist temporal classification. Its grids are (batch, frames, states), and the
states are a target's labels with a blank before, between and after them."""

import math
from typing import Any

import torch
from torch.nn.functional import pad

from clearwing.torch._backend import aten
from clearwing.torch._long_tail import composition


class _Lattice:
    def __init__(
        self, scores: torch.Tensor, targets: torch.Tensor, frames: Any, lengths: Any, blank: int
    ) -> None:
        frames, lengths = (torch.as_tensor(each, device="cpu") for each in (frames, lengths))
        count, batch, classes = scores.shape
        longest = int(lengths.max())
        is_valid = 0 <= blank < classes and frames.shape == lengths.shape == (batch,)
        if not is_valid or min(frames.min(), lengths.min()) < 0 or frames.max() > count:
            raise ValueError("the lengths or the blank do not suit the scores")
        self.frames, self.lengths = frames.to(scores.device), lengths.to(scores.device)
        targets = targets.to(scores.device, torch.int64)
        places = torch.arange(longest, device=scores.device)
        if targets.ndim == 1 and len(targets) == lengths.sum():
            starts = self.lengths.cumsum(0) - self.lengths
            targets = targets[(starts[:, None] + places).clamp(max=len(targets) - 1)]
        self.labels = targets.new_full((batch, 2 * longest + 1), blank)
        self.labels[:, 1::2] = targets[:, :longest].where(places < self.lengths[:, None], blank)
        self.classes = self.labels[:, None].expand(batch, count, -1)
        self.scores = scores.transpose(0, 1).gather(2, self.classes)
        # How many frames and states follow each, in its own sequence.
        self.later_frames = self.frames[:, None] - 1 - torch.arange(count, device=scores.device)
        states = torch.arange(2 * longest + 1, device=scores.device)
        self.later_states = 2 * self.lengths[:, None] - states

    def reversed(self, grid: torch.Tensor) -> torch.Tensor:
        grid = grid.gather(1, self.later_frames.clamp(min=0)[..., None].expand_as(grid))
        return grid.gather(2, self.later_states.clamp(min=0)[:, None].expand_as(grid))


def _paths(scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The logarithm of the chance of being in each state before the first frame, and after each."""
    repeats = labels == pad(labels, (2, -2), value=-1) if labels.shape[1] > 1 else labels >= 0
    rows = [pad(scores.new_zeros(len(labels), 1), (0, labels.shape[1] - 1), value=-math.inf)]
    for frame in scores.unbind(1):
        shifted = pad(rows[-1], (2, 0), value=-math.inf)
        skipping = shifted[:, :-2].masked_fill(repeats, -math.inf)
        rows.append(frame + torch.stack([rows[-1], shifted[:, 1:-1], skipping]).logsumexp(0))
    return torch.stack(rows, 1)


@composition(aten._ctc_loss.default, aten._ctc_loss.Tensor)
def _loss(
    scores: torch.Tensor,
    targets: torch.Tensor,
    frames: Any,
    lengths: Any,
    blank: int = 0,
    zero_infinity: bool = False,
) -> tuple[torch.Tensor, torch.Tensor]:
    lattice = _Lattice(scores, targets, frames, lengths, blank)
    paths = _paths(lattice.scores, lattice.labels)
    last = paths[torch.arange(len(paths), device=paths.device), lattice.frames]
    is_end = (lattice.later_states == 0) | (lattice.later_states == 1)
    return -last.where(is_end, -math.inf).logsumexp(1), paths[:, 1:].contiguous()


@composition(aten._ctc_loss_backward.default, aten._ctc_loss_backward.Tensor)
def _loss_back(
    gradient: torch.Tensor,
    scores: torch.Tensor,
    targets: torch.Tensor,
    frames: Any,
    lengths: Any,
    losses: torch.Tensor,
    forward: torch.Tensor,
    blank: int,
    zero_infinity: bool = False,
) -> torch.Tensor:
    """As PyTorch's, it is the gradient for the logits behind the scores."""
    lattice = _Lattice(scores, targets, frames, lengths, blank)
    labels = lattice.labels.gather(1, lattice.later_states.clamp(min=0))
    backward = lattice.reversed(_paths(lattice.reversed(lattice.scores), labels)[:, 1:])
    shares = (forward + backward - lattice.scores + losses[:, None, None]).exp()
    shares = shares.masked_fill(lattice.later_states[:, None] < 0, 0)
    result = scores.transpose(0, 1).exp().scatter_add(2, lattice.classes, -shares)
    is_idle = lattice.later_frames < 0
    if zero_infinity:
        is_idle = is_idle | losses[:, None].isposinf()
    return (result * gradient[:, None, None]).masked_fill(is_idle[..., None], 0).transpose(0, 1)
