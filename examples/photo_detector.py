"""A pretrained photo detector from Hugging Face, which names the 80 kinds of things of COCO.

    pip install timm transformers
    rulesight detect photos --labels labels.csv --detector examples/photo_detector.py -o scenes.json
    rulesight learn scenes.json -o run

In Python: RuleLearner(detector=detect).fit("photos", "labels.csv")
"""

from functools import cache


@cache
def detr():
    from transformers import pipeline

    return pipeline("object-detection", model="facebook/detr-resnet-50")


def detect(image):
    """From a PIL image to [{"label": "cat", "score": 0.99, "box": {"xmin": 12, ...}}, ...]."""
    return detr()(image, threshold=0.9)
