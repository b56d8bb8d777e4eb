"""Runs darknet's .cfg and .weights on tensor cores, with no conversion.

    detector = darknet_turbo.Detector("yolov4-tiny.cfg", "yolov4-tiny.weights", names="coco.names")
    found = detector("dog.jpg")
    print(found.xyxy, found.confidence, found.class_name)

Scripts that were written for OpenCV 4's cv2.dnn use darknet_turbo.dnn.
"""

from . import _core, dnn
from ._core import set_threads, threads
from ._detections import Detections
from ._detector import Detector
from ._frames import Frame

__all__ = ["Detections", "Detector", "Frame", "dnn", "set_threads", "threads"]
__version__ = _core.VERSION
