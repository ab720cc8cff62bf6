"""Reads the objects for which the YOLO gave no box, from boxes that the pixels give."""

import numpy as np

from rulesight.perception import check
from rulesight.perception.sifting import distinct_by_pixels
from rulesight.perception.sighting import box_overlaps
from rulesight.perception.survey import Survey
from rulesight.perception.things import CERTAIN, Read, Thing, boxes_of

_MOST_MISSED = 128


def with_missed_found(survey: Survey, read: Read) -> list[Thing]:
    """With the objects that lie in solid patches of paint that no object claims."""
    if not (survey.unfamiliar or len(survey.unexplained_places)):
        return survey.things
    boxes = check.unclaimed(survey.pyramid, survey.things)[:_MOST_MISSED]
    if not len(boxes):
        return survey.things
    found = read([survey.pyramid] * len(boxes), boxes, np.ones(len(boxes)))
    apart = box_overlaps(boxes, boxes_of(survey.things)).sum(axis=1) == 0
    sure = [
        thing
        for thing, is_apart in zip(found, apart, strict=True)
        if thing.certainty > CERTAIN and (thing.named or is_apart)
    ]
    return distinct_by_pixels(survey.things + sure, survey.pyramid)
