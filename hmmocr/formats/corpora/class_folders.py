"""One folder a class, named after what its images show."""

from collections.abc import Sequence
from statistics import median

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath
from hmmocr.formats.corpora.transcripts import find_transcript
from hmmocr.formats.folders import Listing, is_image
from hmmocr.image.loading import read_header

MAX_ITEM_HEIGHT, MAX_ITEM_ASPECT = 500, 6  # folders of pages or of lines are volumes, not classes
SAMPLED_FOLDERS = 9


def are_classes(folders: Sequence[Listing]) -> bool:
    firsts = [next(filter(is_image, own.files), None) for own in folders if not own.folders]
    images = [own for own in firsts if own is not None]
    has_other_text = any(own.suffix.lower() in (".xml", ".tsv", ".csv") for folder in folders for own in folder.files)
    if len(images) < 2 or len(firsts) < len(folders) or has_other_text or any(map(find_transcript, images)):
        return False
    sizes = [size for image in images[:: -(-len(images) // SAMPLED_FOLDERS)] if (size := _size(image))]
    return (
        bool(sizes)
        and median(h for _, h in sizes) <= MAX_ITEM_HEIGHT
        and median(w / h for w, h in sizes) <= MAX_ITEM_ASPECT
    )


def _size(image: FilePath) -> tuple[int, int] | None:
    try:
        return read_header(Page("", image)).size
    except InputError:
        return None
