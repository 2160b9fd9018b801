"""The attributes of a user's samples that say which samples belong together."""

from pad_bench.api import Sample
from pad_bench.tabular.vocabulary import FLAGS, as_keyword

VIDEO_COLUMNS = (
    "video",
    "video_id",
    "videoid",
    "video_key",
    "video_name",
    "video_file",
    "video_path",
    "source_video",
    "clip",
    "clip_id",
    "clip_name",
)
"""The manifest columns that can name a sample's video. The first one with a value is used."""
SUBJECT_GUESSED = "subject_guessed"
"""The attribute that marks a subject whom nobody has confirmed. Results then carry a caveat."""


def has_guessed_subject(sample: Sample) -> bool:
    cell = sample.attributes.get(SUBJECT_GUESSED)
    return bool(cell and sample.subjects and FLAGS.get(as_keyword(cell), True))


def lacks_certain_subject(sample: Sample) -> bool:
    return not sample.subjects or has_guessed_subject(sample)
