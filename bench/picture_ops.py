"""The engine's ops that PyTorch has no one call for. Pictures are [N, C, H, W]."""

from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

Bits = TypeVar("Bits", int, Tensor)


def mix(bits: Bits) -> Bits:
    """MurmurHash3's finaliser, on the low 32 bits."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = bits & 0xFFFFFFFF
        bits = (bits ^ bits >> shift) * factor
    return bits


def hash_of_code(code: list[float], stream: int) -> int:
    seed = 0
    for index, value in enumerate(code):
        seed ^= (value > 0) << index % 32
    return mix(mix(seed) + stream)


def draw(values: tuple[float, ...], like: Tensor, z: Tensor, stream: int) -> Tensor:
    """One of the values for each element, by a hash of its place and of the signs in its image's code."""
    _, c, h, w = like.shape
    places, channels = torch.arange(h * w).view(1, h, w), torch.arange(c).view(c, 1, 1)
    choices = [mix(mix(places + hash_of_code(code, stream)) + channels) % len(values) for code in z.tolist()]
    return like.new_tensor(values)[torch.stack(choices)]


def random_shift(x: Tensor, reach: int, codes: Tensor, stream: int) -> Tensor:
    choices, moved = 2 * reach + 1, []
    for padded, code in zip(F.pad(x, (reach,) * 4), codes.tolist()):
        left, top = divmod(hash_of_code(code, stream) % choices**2, choices)
        moved.append(padded[:, top : top + x.shape[2], left : left + x.shape[3]])
    return torch.stack(moved)


def scale_detail(x: Tensor, grey: float, colour: float) -> Tensor:
    mean = F.avg_pool2d(F.pad(x, (1,) * 4, "replicate"), 3, 1)
    shade = (x - mean).mean(1, keepdim=True)
    return mean + grey * shade + colour * (x - mean - shade)


def height_bands(mask: Tensor) -> Tensor:
    height = mask.shape[2]
    places = (torch.arange(height).to(mask) + 0.5) / height * 7
    bands = (1 - (places - torch.arange(8).to(mask)[:, None]).abs()).clamp_min(0)
    return 2 * mask * bands[:, :, None]
