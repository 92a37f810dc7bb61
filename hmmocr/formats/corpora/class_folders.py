"""One folder a class, named after what its images show."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from statistics import median

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import FilePath
from hmmocr.formats.corpora.transcripts import find_transcript
from hmmocr.formats.folders import Listing, is_image
from hmmocr.image.loading import read_header

MAX_ITEM_HEIGHT, MAX_ITEM_ASPECT = 500, 6  # folders of pages or of lines are volumes, not classes
SAMPLED_FOLDERS = 9


def are_classes(folders: Sequence[FilePath], listing: Callable[[FilePath], Listing]) -> bool:
    """A few are sampled first, so that the volumes of an archive are not all listed."""
    sampled = map(listing, folders[:: -(-len(folders) // SAMPLED_FOLDERS) or 1]) if folders[1:] else ()
    sizes = [size for image in _first_images(sampled) if (size := _size(image))]
    if not sizes or median(h for _, h in sizes) > MAX_ITEM_HEIGHT or median(w / h for w, h in sizes) > MAX_ITEM_ASPECT:
        return False
    listed = list(map(listing, folders))
    has_other_text = any(own.suffix.lower() in (".xml", ".tsv", ".csv") for folder in listed for own in folder.files)
    images, is_nested = _first_images(listed), any(own.folders for own in listed)
    return len(images) > 1 and not (is_nested or has_other_text or any(map(find_transcript, images)))


def _first_images(folders: Iterable[Listing]) -> list[FilePath]:
    return [image for own in folders for image in islice(filter(is_image, own.files), 1)]


def _size(image: FilePath) -> tuple[int, int] | None:
    try:
        return read_header(Page("", image)).size
    except InputError:
        return None
