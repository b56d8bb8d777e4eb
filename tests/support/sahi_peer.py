"""SAHI's tiles and merging around an untiled Detector, so that only the tiling differs."""

import logging

from sahi.models.base import DetectionModel
from sahi.predict import get_sliced_prediction
from sahi.prediction import ObjectPrediction
from support.coco import CATEGORY_IDS

# Its default is the first, and it turns to the second below a threshold of 0.1.
MERGES = (("GREEDYNMM", "IOS"), ("NMS", "IOU"), ("GREEDYNMM", "IOU"), ("NMS", "IOS"))
logging.getLogger("sahi").setLevel(logging.ERROR)


class Model(DetectionModel):
    def set_model(self, model):
        self.model = model

    def perform_inference(self, image):
        self.perform_batch_inference([image])

    def perform_batch_inference(self, images):
        self._original_predictions = self.model(images, format="rgb")

    def _create_object_prediction_list_from_original_predictions(
        self, shift_amount_list, full_shape_list
    ):
        if not isinstance(shift_amount_list[0], list):
            shift_amount_list, full_shape_list = [shift_amount_list], [full_shape_list]
        self._object_prediction_list_per_image = [
            [
                ObjectPrediction(
                    bbox=box,
                    category_id=class_id,
                    category_name=str(class_id),
                    score=score,
                    shift_amount=shift,
                    full_shape=shape,
                )
                for box, score, class_id in zip(
                    found.xyxy.tolist(),
                    found.confidence.tolist(),
                    found.class_id.tolist(),
                    strict=True,
                )
                if box[2] > box[0] and box[3] > box[1]
            ]
            for found, shift, shape in zip(
                self._original_predictions, shift_amount_list, full_shape_list, strict=True
            )
        ]


def predict(detector, threshold, picture, merge=MERGES[0]):
    """`picture` is a path or an RGB array. The tiles have the network's size."""
    return get_sliced_prediction(
        picture,
        Model(model=detector, confidence_threshold=threshold, device="cpu"),
        slice_width=detector.size[0],
        slice_height=detector.size[1],
        postprocess_type=merge[0],
        postprocess_match_metric=merge[1],
        force_postprocess_type=True,
        batch_size=32,
        verbose=0,
    ).object_prediction_list


def coco_results(detector, threshold, pictures, merge):
    return [
        {
            "image_id": int(path.stem),
            "category_id": CATEGORY_IDS[each.category.id],
            "bbox": each.bbox.to_xywh(),
            "score": each.score.value,
        }
        for path in pictures
        for each in predict(detector, threshold, str(path), merge)
    ]
