"""Trains a built-in model on the CPU, from pictures drawn on the fly: train.py CFG WEIGHTS."""

import argparse
import math
import random
from pathlib import Path

import numpy as np
import torch
from darknet_torch import Darknet, Section
from PIL import Image
from shapes import FIRST_TRAINING_SEED, Label, draw_scene, iou
from torch import Tensor
from torch.nn import functional

BATCH = 16


def letterboxed_scene(seed: int, side: int) -> tuple[Tensor, list[Label]]:
    """Half of the scenes get grey bars, so that the model serves stretch and letterbox alike."""
    width, height = random.Random(-seed).choice(
        [(side, side), (side, side), (side, side * 3 // 4), (side * 3 // 4, side)]
    )
    scene, labels = draw_scene(seed, width, height)
    picture = Image.new("RGB", (side, side), (128, 128, 128))
    picture.paste(scene, ((side - width) // 2, (side - height) // 2))
    sx, sy = width / side, height / side
    labels = [
        Label(c, (x - 0.5) * sx + 0.5, (y - 0.5) * sy + 0.5, w * sx, h * sy)
        for c, x, y, w, h in labels
    ]
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1) / 255, labels


def head_loss(raw: Tensor, head: Section, truth: list[list[Label]], side: int) -> Tensor:
    """Each label trains the anchors of its cell that are its best fit or overlap it by half."""
    grid, is_region = raw.shape[2], head["type"] == "region"
    sizes = [float(word) / (grid if is_region else side) for word in head["anchors"].split(",")]
    anchors = [Label(0, 0, 0, w, h) for w, h in zip(sizes[::2], sizes[1::2], strict=True)]
    mask = range(len(anchors)) if is_region else [int(word) for word in head["mask"].split(",")]
    raw = raw.reshape(len(truth), len(mask), -1, grid, grid).permute(0, 1, 3, 4, 2)
    target = torch.zeros(raw.shape)
    for picture, labels in enumerate(truth):
        for label in labels:
            fits = [iou(anchor, label._replace(x=0, y=0)) for anchor in anchors]
            x, y = label.x * grid, label.y * grid
            for slot, index in enumerate(mask):
                if fits[index] >= min(0.5, max(fits)):
                    w, h = label.w / anchors[index].w, label.h / anchors[index].h
                    cell = target[picture, slot, int(y), int(x)]
                    cell[:5] = torch.tensor([x % 1, y % 1, math.log(w), math.log(h), 1])
                    cell[5 + label.class_id] = 1
    got, wanted = raw[target[..., 4] > 0], target[target[..., 4] > 0]
    logistic = functional.binary_cross_entropy_with_logits
    classify = functional.cross_entropy if is_region else logistic
    return (
        logistic(raw[..., 4], target[..., 4], reduction="sum")
        + classify(got[:, 5:], wanted[:, 5:], reduction="sum")
        + 2 * (got[:, :2].sigmoid() - wanted[:, :2]).abs().sum()
        + 2 * (got[:, 2:4] - wanted[:, 2:4]).abs().sum()
    ) / len(truth)


def train(cfg: Path, weights: Path, steps: int) -> None:
    torch.manual_seed(0)
    model = Darknet(cfg)
    side = int(model.net["width"])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.1)
    for step in range(steps):
        first = FIRST_TRAINING_SEED + step * BATCH
        scenes = [letterboxed_scene(seed, side) for seed in range(first, first + BATCH)]
        pictures = torch.stack([picture for picture, _ in scenes])
        truth = [labels for _, labels in scenes]
        outputs = model(pictures.contiguous(memory_format=torch.channels_last))
        losses = [
            head_loss(raw, model.sections[index], truth, side)
            for raw, index in zip(outputs, model.heads, strict=True)
        ]
        loss = torch.stack(losses).sum()
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    model.save(weights, steps * BATCH)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cfg", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--steps", type=int, default=4000)
    arguments = parser.parse_args()
    train(arguments.cfg, arguments.weights, arguments.steps)
