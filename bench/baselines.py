"""pix2pixHD and PS-GAN in PyTorch, as docs/systems.md describes them: what the engine is checked against."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from model import CLASSES, Batch, Config, Vgg, View, frozen, lrelu, norm, squared_distance, view_at
from picture_ops import draw

Losses = dict[str, Tensor]


class PatchLayers(nn.Module):
    """A 70 x 70 PatchGAN that gives each layer's output. The last is the scores."""

    def __init__(self, inputs: int, width: int, padding: int) -> None:
        super().__init__()
        widths = [width << n for n in range(4)]
        self.convs = nn.ModuleList(
            nn.Conv2d(c_in, c, 4, 2 if n < 3 else 1, padding, bias=n == 0)
            for n, (c_in, c) in enumerate(zip([inputs, *widths], widths))
        )
        self.out = nn.Conv2d(widths[-1], 1, 4, 1, padding)

    def forward(self, x: Tensor) -> list[Tensor]:
        outputs = []
        for n, layer in enumerate(self.convs):
            x = lrelu(norm(layer(x)) if n else layer(x))
            outputs.append(x)
        return [*outputs, self.out(x)]


def judged(
    kind: str, loss: Callable[[Tensor, float], Tensor], fooled: Tensor, on_real: Tensor, on_fake: Tensor
) -> Losses:
    return {f"g_{kind}": loss(fooled, 1), f"d_{kind}": (loss(on_real, 1) + loss(on_fake, 0)) / 2}


class Baseline(nn.Module):
    """One stage and no encoder, behind the interface of Cascade."""

    stage = 1

    def __init__(self, config: Config, vgg_depth: int = 19) -> None:
        super().__init__()
        self.config = config
        self.vgg = Vgg(vgg_depth, normalises=False).requires_grad_(False) if config.lambda_vgg else None

    def contest(self, view: View, z: Tensor) -> tuple[Losses, Tensor]:
        raise NotImplementedError

    def forward(self, batch: Batch) -> tuple[Losses, Tensor]:
        view = view_at(batch, self.config.sizes[0], self.config.use_maps, batch.z.dtype)
        losses, fake = self.contest(view, batch.z)
        if self.config.lambda_l1:
            losses["l1"] = self.config.lambda_l1 * F.l1_loss(fake, view.real)
        if self.vgg is not None:
            losses["vgg"] = self.config.lambda_vgg * self.vgg(fake, view.real)
        return losses, fake

    def optimizer(self) -> torch.optim.Adam:
        trained = [p for p in self.parameters() if p.requires_grad]
        return torch.optim.Adam(trained, self.config.learning_rate, betas=(0.5, 0.999), eps=1e-8)


def mirrored_conv(inputs: int, outputs: int, kernel: int, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect", bias=bias)


class NormedBlock(nn.Module):
    def __init__(self, c: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = mirrored_conv(c, c, 3), mirrored_conv(c, c, 3)

    def forward(self, x: Tensor) -> Tensor:
        return x + norm(self.conv2(norm(self.conv1(x)).relu()))


class GlobalGenerator(nn.Module):
    def __init__(self, config: Config, inputs: int) -> None:
        super().__init__()
        widths = [min(config.width << level, config.max_width) for level in range(5)]
        steps = list(zip(widths, widths[1:]))
        self.stem = mirrored_conv(inputs, widths[0], 7)
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 3, 2, 1, bias=False) for fine, coarse in steps)
        self.blocks = nn.Sequential(*(NormedBlock(widths[-1]) for _ in range(9)))
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 3, 2, 1, 1, bias=False) for fine, coarse in steps)
        self.out = mirrored_conv(widths[0], 3, 7, bias=True)

    def forward(self, x: Tensor) -> Tensor:
        for layer in (self.stem, *self.down):
            x = norm(layer(x)).relu()
        x = self.blocks(x)
        for layer in reversed(self.up):
            x = norm(layer(x)).relu()
        return self.out(x).tanh()


class Pix2PixHd(Baseline):
    SCALES = 2
    FEATURE_WEIGHT = 10

    def __init__(self, config: Config, vgg_depth: int = 19) -> None:
        super().__init__(config, vgg_depth)
        planes = 4 + (CLASSES + 1) * config.use_maps
        self.g1 = GlobalGenerator(config, planes)
        self.d_img1 = nn.ModuleList(PatchLayers(planes + 3, config.width, 2) for _ in range(self.SCALES))

    def contest(self, view: View, z: Tensor) -> tuple[Losses, Tensor]:
        fake = self.g1(view.condition)
        pairs = [torch.cat([view.condition, image], 1) for image in (view.real, fake)]
        losses = dict.fromkeys(("g_img", "d_img", "features"), fake.new_zeros(()))
        for critic in self.d_img1:
            wanted, found = critic(pairs[0]), frozen(critic, pairs[1])
            terms = judged("img", squared_distance, found[-1], wanted[-1], critic(pairs[1].detach())[-1])
            distances = torch.stack([F.l1_loss(a, b.detach()) for a, b in zip(found[:-1], wanted)])
            terms["features"] = self.FEATURE_WEIGHT / self.SCALES * distances.sum()
            losses = {name: total + terms[name] for name, total in losses.items()}
            pairs = [F.avg_pool2d(pair, 3, 2, 1, count_include_pad=False) for pair in pairs]
        return losses, fake


def span(occupied: Tensor, least: int = 16) -> slice:
    """The rows or columns that hold the person, grown to even bounds and to at least `least`."""
    places = occupied.nonzero()
    first, end = int(places.min()) // 2 * 2, int(places.max()) // 2 * 2 + 2
    count = max(end - first, least)
    start = min(max((first + end - count) // 4 * 2, 0), len(occupied) - count)
    return slice(start, start + count)


class Unet(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        levels = config.sizes[0].bit_length() - 1  # down to 1 x 1
        widths = [min(config.width << level, config.max_width) for level in range(levels)]
        self.down = nn.ModuleList(
            nn.Conv2d(c_in, c, 4, 2, 1, bias=level in (0, levels - 1))
            for level, (c_in, c) in enumerate(zip([3, *widths], widths))
        )
        below = [2 * c for c in widths[1:-1]] + widths[-1:]
        self.up = nn.ModuleList(nn.ConvTranspose2d(c_in, c, 4, 2, 1, bias=False) for c_in, c in zip(below, widths))
        self.out = nn.ConvTranspose2d(2 * widths[0], 3, 4, 2, 1)

    def forward(self, x: Tensor, z: Tensor) -> Tensor:
        skips = []
        for level, down in enumerate(self.down):
            x = down(lrelu(x) if level else x)
            x = norm(x) if down.bias is None else x
            skips.append(x)
        for level in reversed(range(len(self.up))):
            x = norm(self.up[level](x.relu()))
            if level >= 4:
                x = x * draw((0, 2), x, z, level)
            x = torch.cat([x, skips[level]], 1)
        return self.out(x.relu()).tanh()


class PyramidDiscriminator(nn.Module):
    """21 scores for one person, cut out at any size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width << n for n in range(4)]
        self.convs = nn.ModuleList(
            nn.Conv2d(c_in, c, 4, 1 if n else 2, 1, bias=False) for n, (c_in, c) in enumerate(zip([3, *widths], widths))
        )
        self.out = nn.Conv2d(widths[-1], 1, 4, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        for n, layer in enumerate(self.convs):
            x = lrelu(norm(layer(x)) if n else layer(x))
        scores = self.out(x)
        return torch.cat([F.adaptive_max_pool2d(scores, cuts).flatten(1) for cuts in (4, 2, 1)], 1)


def cross_entropy(scores: Tensor, target: float) -> Tensor:
    return F.binary_cross_entropy_with_logits(scores, torch.full_like(scores, target))


class PsGan(Baseline):
    NOISE_LEVELS = (-1, 99 / 127.5 - 1, 1)

    def __init__(self, config: Config, vgg_depth: int = 19) -> None:
        super().__init__(config, vgg_depth)
        self.g1 = Unet(config)
        self.d_img1 = PatchLayers(6, config.width, 1)
        self.d_ped1 = PyramidDiscriminator(config.width) if config.use_ped_discriminator else None

    def contest(self, view: View, z: Tensor) -> tuple[Losses, Tensor]:
        boxes = [
            (slice(n, n + 1), slice(None), span(mask.any(1)), span(mask.any(0)))
            for n, mask in enumerate(view.mask[:, 0] > 0)
        ]
        noise, noisy = draw(self.NOISE_LEVELS, view.mask, z, 0), view.real.clone()
        for box in boxes:
            noisy[box] = noise[box]
        fake = self.g1(noisy, z)
        real_pair, fake_pair = (torch.cat([noisy, image], 1) for image in (view.real, fake))
        on_real, on_fake = (self.d_img1(pair)[-1] for pair in (real_pair, fake_pair.detach()))
        losses = judged("img", squared_distance, frozen(self.d_img1, fake_pair)[-1], on_real, on_fake)
        if (critic := self.d_ped1) is not None:
            fooled = torch.cat([frozen(critic, fake[box]) for box in boxes])
            on_real, on_fake = (torch.cat([critic(x[box]) for box in boxes]) for x in (view.real, fake.detach()))
            losses |= judged("ped", cross_entropy, fooled, on_real, on_fake)
        return losses, fake


BASELINES = {"pix2pixhd": Pix2PixHd, "ps-gan": PsGan}
