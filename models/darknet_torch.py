"""A darknet cfg as a PyTorch module: trains the built-in models, and is the benchmark's peer."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Section = dict[str, str]
HEADS = ("yolo", "region")
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "leaky": lambda x: functional.leaky_relu(x, 0.1),
    "relu": functional.relu,
    "logistic": torch.sigmoid,
    "mish": functional.mish,
    "swish": functional.silu,
}


def read_cfg(path: Path) -> list[Section]:
    sections: list[Section] = []
    for line in path.read_text().splitlines():
        text = "".join(line.partition("#")[0].split())
        if text.startswith("["):
            sections.append({"type": text.strip("[]")})
        elif text:
            key, _, value = text.partition("=")
            sections[-1][key] = value
    return sections


class Convolution(nn.Module):
    def __init__(self, section: Section, channels: int) -> None:
        super().__init__()
        filters, size = int(section["filters"]), int(section["size"])
        normalized = section.get("batch_normalize") == "1"
        self.conv = nn.Conv2d(
            channels,
            filters,
            size,
            stride=int(section.get("stride", 1)),
            padding=size // 2 if section.get("pad") == "1" else 0,
            groups=int(section.get("groups", 1)),
            bias=not normalized,
        )
        self.norm = nn.BatchNorm2d(filters) if normalized else None
        self.activation = ACTIVATIONS[section["activation"]]

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.activation(self.norm(x) if self.norm else x)

    def stored(self) -> list[Tensor]:
        """The parameters in the order of a .weights file."""
        norm, conv = self.norm, self.conv
        front = [norm.bias, norm.weight, norm.running_mean, norm.running_var] if norm else []
        return [tensor for tensor in (*front, conv.bias, conv.weight) if tensor is not None]

    def fold(self) -> None:
        if self.norm:
            self.conv, self.norm = nn.utils.fuse_conv_bn_eval(self.conv, self.norm), None


class MaxPool(nn.Module):
    def __init__(self, section: Section) -> None:
        super().__init__()
        self.size, self.stride = int(section["size"]), int(section["stride"])

    def forward(self, x: Tensor) -> Tensor:
        # Darknet's even windows look right and down, which PyTorch's own padding cannot say.
        if self.size % 2 == 0 and (self.stride == 1 or x.shape[2] % 2 or x.shape[3] % 2):
            x = functional.pad(x, (0, 1, 0, 1), value=-float("inf"))
        return functional.max_pool2d(x, self.size, self.stride, (self.size - 1) // 2)


class Reorg(nn.Module):
    """Darknet's reorg reads its planar input as if it had another shape."""

    def __init__(self, section: Section) -> None:
        super().__init__()
        self.stride = int(section["stride"])

    def forward(self, x: Tensor) -> Tensor:
        (n, c, h, w), s = x.shape, self.stride
        x = x.reshape(n, c // (s * s), h, s, w, s).permute(0, 3, 5, 1, 2, 4)
        return x.reshape(n, c * s * s, h // s, w // s).contiguous(memory_format=torch.channels_last)


class Route(nn.Module):
    def __init__(self, section: Section) -> None:
        super().__init__()
        self.groups, self.group = int(section.get("groups", 1)), int(section.get("group_id", 0))

    def forward(self, *sources: Tensor) -> Tensor:
        parts = [x.chunk(self.groups, 1)[self.group] for x in sources]
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]


class Shortcut(nn.Module):
    def __init__(self, section: Section) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[section["activation"]]

    def forward(self, x: Tensor, other: Tensor) -> Tensor:
        # Only the channels that both have are added, and the result is as wide as x.
        if other.shape[1] != x.shape[1]:
            other = functional.pad(other, (0, 0, 0, 0, 0, x.shape[1] - other.shape[1]))
        return self.activation(x + other)


class Darknet(nn.Module):
    """Returns the input of each [yolo] or [region] layer."""

    def __init__(self, cfg: Path) -> None:
        super().__init__()
        self.net, *self.sections = read_cfg(cfg)
        self.layers = nn.ModuleList()
        self.sources: list[list[int]] = []
        self.heads = [i for i, section in enumerate(self.sections) if section["type"] in HEADS]
        channels = {-1: int(self.net["channels"])}
        for index, section in enumerate(self.sections):
            listed = section.get("layers") or section.get("from")
            named = [int(word) for word in listed.split(",")] if listed else []
            sources = [index + source if source < 0 else source for source in named]
            self.sources.append(sources if section["type"] == "route" else [index - 1, *sources])
            layer, channels[index] = self.make_layer(
                section, [channels[source] for source in self.sources[-1]]
            )
            self.layers.append(layer)

    @staticmethod
    def make_layer(section: Section, channels: list[int]) -> tuple[nn.Module, int]:
        match section["type"]:
            case "convolutional":
                return Convolution(section, channels[0]), int(section["filters"])
            case "maxpool":
                return MaxPool(section), channels[0]
            case "reorg":
                return Reorg(section), channels[0] * int(section["stride"]) ** 2
            case "route":
                return Route(section), sum(channels) // int(section.get("groups", 1))
            case "shortcut":
                return Shortcut(section), channels[0]
            case "upsample":
                return nn.Upsample(scale_factor=int(section["stride"])), channels[0]
            case "dropout" | "yolo" | "region":
                return nn.Identity(), channels[0]
        raise ValueError(f"[{section['type']}] has no PyTorch form here")

    def forward(self, x: Tensor) -> list[Tensor]:
        outputs = {-1: x}
        for index, layer in enumerate(self.layers):
            outputs[index] = layer(*[outputs[source] for source in self.sources[index]])
        return [outputs[index] for index in self.heads]

    def convolutions(self) -> Iterator[Convolution]:
        return (layer for layer in self.layers if isinstance(layer, Convolution))

    def load(self, path: Path) -> None:
        major, minor = np.fromfile(path, np.int32, 2)
        values = np.fromfile(path, np.float32, offset=20 if 10 * major + minor >= 2 else 16)
        tensors = [tensor for layer in self.convolutions() for tensor in layer.stored()]
        parts = torch.from_numpy(values).split([tensor.numel() for tensor in tensors])
        for tensor, part in zip(tensors, parts, strict=True):
            tensor.data.copy_(part.view(tensor.shape))

    def save(self, path: Path, seen: int) -> None:
        with path.open("wb") as file:
            file.write(np.array([0, 2, 0, seen, 0], np.int32).tobytes())
            for layer in self.convolutions():
                for tensor in layer.stored():
                    file.write(tensor.detach().contiguous().numpy().tobytes())
