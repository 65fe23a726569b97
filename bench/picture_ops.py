"""The engine's ops that PyTorch has no one call for. Pictures are [N, C, H, W]."""

import torch
import torch.nn.functional as F
from torch import Tensor


def mix(bits: Tensor) -> Tensor:
    """MurmurHash3's finaliser, on the low 32 bits."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = bits & 0xFFFFFFFF
        bits = (bits ^ bits >> shift) * factor
    return bits


def hash_of_codes(codes: Tensor, stream: int) -> Tensor:
    """[N], from the signs of [N, latent_dim]. It stays on the device, so that a CUDA graph can hold it."""
    signs = F.pad((codes > 0).long(), (0, -codes.shape[1] % 32)).unflatten(1, (-1, 32)).sum(1) % 2
    return mix(mix((signs << torch.arange(32, device=codes.device)).sum(1)) + stream)


def draw(values: tuple[float, ...], like: Tensor, z: Tensor, stream: int) -> Tensor:
    """One of the values for each element, by a hash of its place and of the signs in its image's code."""
    _, c, h, w = like.shape
    places, channels = torch.arange(h * w).view(1, h, w), torch.arange(c).view(c, 1, 1)
    choices = mix(mix(places + hash_of_codes(z, stream).view(-1, 1, 1, 1)) + channels) % len(values)
    return like.new_tensor(values)[choices]


def random_shift(x: Tensor, reach: int, codes: Tensor, stream: int) -> Tensor:
    n, c, h, w = x.shape
    choices = 2 * reach + 1
    drawn = (hash_of_codes(codes, stream) % choices**2).view(n, 1, 1)
    rows = drawn % choices + torch.arange(h, device=x.device).view(h, 1)
    columns = drawn // choices + torch.arange(w, device=x.device)
    pixels = F.pad(x, (reach,) * 4).permute(0, 2, 3, 1).flatten(1, 2)
    places = (rows * (w + 2 * reach) + columns).view(n, h * w, 1).expand(-1, -1, c)
    return pixels.gather(1, places).view(n, h, w, c).permute(0, 3, 1, 2)


def scale_detail(x: Tensor, grey: float, colour: float) -> Tensor:
    mean = F.avg_pool2d(F.pad(x, (1,) * 4, "replicate"), 3, 1)
    shade = (x - mean).mean(1, keepdim=True)
    return mean + grey * shade + colour * (x - mean - shade)


def height_bands(mask: Tensor) -> Tensor:
    height = mask.shape[2]
    places = (torch.arange(height, device=mask.device).to(mask) + 0.5) / height * 7
    bands = (1 - (places - torch.arange(8, device=mask.device).to(mask)[:, None]).abs()).clamp_min(0)
    return 2 * mask * bands[:, :, None]
