"""What waits.py compares with: the same jobs in PyTorch and Pillow, each run as a process of its own."""

import argparse
import json
import os
import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors import safe_open

import model as reference
from model import Batch, Cascade, Config, synthetic_batch

Window = tuple[int, int, int, int]


def on_every_core(job: Callable[[Any], None], items: Iterable[Any]) -> None:
    """A frame to each core, so that coding and painting overlap. Pillow and PyTorch both release the GIL."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)), initializer=lambda: torch.set_num_threads(1)) as pool:
        list(pool.map(job, items))


def config_of(run: Path) -> tuple[Config, int]:
    settings = json.loads((run / "config.json").read_text())
    fields = {key: value for key, value in settings.items() if key in Config.__dataclass_fields__}
    return Config(**fields), settings["batch"]


def load_generators(run: Path) -> Cascade:
    config, _ = config_of(run)
    with torch.device("meta"):
        model = Cascade(config, len(config.sizes))
    with safe_open(run / f"model-{config.sizes[-1]}.safetensors", "pt") as file:
        weights = {key: file.get_tensor(key) for key in file.keys() if key.startswith("g")}
    model.load_state_dict(weights, strict=False, assign=True)
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class Frame:
    def __init__(self, data: Path, source: Path) -> None:
        maps = str(data / "gtFine" / source.relative_to("leftImg8bit")).removesuffix("leftImg8bit.png")
        self.image = Image.open(data / source).convert("RGB")
        self.labels = Image.open(maps + "gtFine_labelIds.png")
        self.instances = Image.open(maps + "gtFine_instanceIds.png")

    def window(self, box: list[int], size: int) -> Window:
        x, y, width, height = box
        side = max(width, height, size)
        left = min(max(x + (width - side) // 2, 0), self.image.width - side)
        top = min(max(y + (height - side) // 2, 0), self.image.height - side)
        return left, top, left + side, top + side

    @torch.inference_mode()
    def paint(self, model: Cascade, stage: int, window: Window, person: int, codes: torch.Tensor) -> list[Image.Image]:
        sizes = model.config.sizes[:stage]

        def crop(picture: Image.Image, method: Image.Resampling = Image.Resampling.NEAREST) -> torch.Tensor:
            return torch.from_numpy(np.array(picture.crop(window).resize((sizes[-1],) * 2, method), np.int32))[None]

        image, instances = crop(self.image, Image.Resampling.BILINEAR), crop(self.instances)
        batch = Batch(image, crop(self.labels), instances, instances == person, codes, codes)
        views = [reference.view_at(batch, size, model.config.use_maps, torch.float32) for size in sizes]
        painted = torch.cat([model.generate(views, [code[None]] * stage) for code in codes])
        return [Image.fromarray(one.numpy()) for one in (painted * 127.5 + 128).byte().permute(0, 2, 3, 1)]


def take_places(augmented: Path, plan: Path) -> None:
    """Not timed: the peer is given the places and shapes that pmc_augment found."""
    rows = [json.loads(line) for line in (augmented / "manifest.jsonl").read_text().splitlines()]
    for row in rows:
        instances = np.asarray(Image.open(augmented / row["instances"]))
        for person in row["people"]:
            x, y, width, height = person["mask_box"]
            person["mask"] = instances[y : y + height, x : x + width] == person["instance_id"]
    plan.write_bytes(pickle.dumps(rows))


def augment(run: Path, data: Path, plan: Path, out: Path) -> None:
    model = load_generators(run)

    def make(row: dict[str, Any]) -> None:
        frame = Frame(data, Path(row["source"]))
        for person in row["people"]:
            box, number, mask = person["mask_box"], person["instance_id"], Image.fromarray(person["mask"])
            x, y = box[:2]
            for picture, value in ((frame.labels, 24), (frame.instances, number)):
                part = np.array(picture.crop((x, y, x + mask.width, y + mask.height)))
                part[person["mask"]] = value
                picture.paste(Image.fromarray(part), (x, y))
            left, top, right, _ = window = frame.window(box, model.config.sizes[person["stage"] - 1])
            (painted,) = frame.paint(model, person["stage"], window, number, torch.tensor([person["code"]]))
            painted = painted.resize((right - left,) * 2, Image.Resampling.BILINEAR)
            painted = painted.crop((x - left, y - top, x - left + mask.width, y - top + mask.height))
            frame.image.paste(painted, (x, y), mask)
        for kind in ("image", "labels", "instances"):
            (out / row[kind]).parent.mkdir(parents=True, exist_ok=True)
            getattr(frame, kind).save(out / row[kind])

    on_every_core(make, pickle.loads(plan.read_bytes()))


def sample(run: Path, data: Path, samples: Path, out: Path) -> None:
    """Paints the people that pmc_sample did, without its sheets."""
    model = load_generators(run)
    sizes = model.config.sizes
    wanted: dict[str, dict[int, int]] = {}
    for file in (samples / str(sizes[-1])).iterdir():
        name, person, _ = file.stem.rsplit("_", 2)
        counts = wanted.setdefault(name, {})
        counts[int(person)] = counts.get(int(person), 0) + 1
    out.mkdir()

    def make(name: str) -> None:
        frame = Frame(data, next(data.glob(f"leftImg8bit/*/*/{name}_leftImg8bit.png")).relative_to(data))
        for person, count in wanted[name].items():
            left, top, right, bottom = Image.fromarray(np.asarray(frame.instances) == person).getbbox() or (0,) * 4
            window = frame.window([left, top, right - left, bottom - top], sizes[-1])
            codes = torch.randn(count, model.config.latent_dim)
            for index, image in enumerate(frame.paint(model, len(sizes), window, person, codes)):
                image.save(out / f"{name}_{person}_{index}.png")

    on_every_core(make, wanted)


def train(like: Path, out: Path) -> None:
    """Trains stage 1 of the run `like` up to the step that it has reached, on a batch that is already in memory.

    It leaves the file that waits.py watches at the moment when pmc_train does. It saves the checkpoint alone.
    """
    config, count = config_of(like)
    last = json.loads((like / "log.jsonl").read_text().splitlines()[-1])["step"]
    model = Cascade(config, 1).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer, first, file = model.optimizer(fused=True), 0, out / "checkpoint.pt"
    if file.exists():
        weights, moments, first = torch.load(file)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
    batch = synthetic_batch(count, config.sizes[0], config.latent_dim, torch.Generator())
    out.mkdir(exist_ok=True)
    (out / f"events.out.tfevents.{first:010}.pmc").touch()
    for _ in range(first, last):
        optimizer.zero_grad()
        torch.stack([*model(batch)[0].values()]).sum().backward()
        optimizer.step()
    with file.open("wb") as stream:
        torch.save((model.state_dict(), optimizer.state_dict(), last), stream)
        stream.flush()
        os.fsync(stream.fileno())


def main() -> None:
    jobs: list[Callable[..., None]] = [take_places, augment, sample, train]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=[job.__name__ for job in jobs])
    parser.add_argument("paths", nargs="+", type=Path)
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    reference.norm = lambda x: F.group_norm(x, x.shape[1])
    next(job for job in jobs if job.__name__ == options.job)(*options.paths)


if __name__ == "__main__":
    main()
