"""Prints the boxes of pjreddie's libdarknet.so: LIBRARY CFG WEIGHTS PICTURE."""

import ctypes
import sys
from ctypes import POINTER, byref, c_float, c_int, c_void_p


class Image(ctypes.Structure):
    _fields_ = [("w", c_int), ("h", c_int), ("c", c_int), ("data", c_void_p)]


class Detection(ctypes.Structure):
    _fields_ = [
        ("box", c_float * 4),
        ("classes", c_int),
        ("prob", POINTER(c_float)),
        ("mask", c_void_p),
        ("objectness", c_float),
        ("sort_class", c_int),
    ]


library, (cfg, weights, path) = ctypes.CDLL(sys.argv[1]), (word.encode() for word in sys.argv[2:])
library.load_network.restype = c_void_p
library.load_image_color.restype = Image
library.get_network_boxes.restype = POINTER(Detection)
net, count, half = c_void_p(library.load_network(cfg, weights, 0)), c_int(), c_float(0.5)
image = library.load_image_color(path, 0, 0)
library.network_predict_image(net, image)
found = library.get_network_boxes(net, image.w, image.h, half, half, None, 0, byref(count))
library.do_nms_obj(found, count, 3, c_float(0.45))
for detection in found[: count.value]:
    if detection.objectness:
        print(*detection.box, *detection.prob[:3])
library.free_detections(found, count)
library.free_network(net)
