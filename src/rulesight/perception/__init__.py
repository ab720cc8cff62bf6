"""Finds the objects in images. Torch and ultralytics load only when an image is not cached."""

from rulesight.perception.detector import Detections, Detector, load_detector

__all__ = ["Detections", "Detector", "load_detector"]
