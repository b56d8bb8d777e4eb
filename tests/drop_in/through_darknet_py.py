"""Detects one picture, then a batch of three, with AlexeyAB's darknet.py: CFG WEIGHTS PICTURE."""

import ctypes
import json
import os
import sys
from pathlib import Path

import darknet

cfg, weights, picture = sys.argv[1:]
network, names, _ = darknet.load_network(cfg, "set.data", weights)
image = darknet.load_image(
    picture.encode(), darknet.network_width(network), darknet.network_height(network)
)
found = darknet.detect_image(network, names, image)

network, _, _ = darknet.load_network(cfg, "set.data", weights, batch_size=3)
values = image.data[: image.w * image.h * image.c]
three = darknet.IMAGE(image.w, image.h, image.c, (ctypes.c_float * (3 * len(values)))(*values * 3))
for each in darknet.network_predict_batch(
    network, three, 3, image.w, image.h, 0.5, 0.5, None, 0, 0
)[:3]:
    darknet.do_nms_sort(each.dets, each.num, len(names), 0.45)
    found += darknet.remove_negatives(each.dets, names, each.num)
rows = [[names.index(name), *box] for name, _, box in found]
Path(f"{os.environ['DARKNET_TURBO']}.json").write_text(json.dumps(rows))
