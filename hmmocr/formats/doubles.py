"""Reading a page once, though several files describe it."""

from collections import defaultdict
from collections.abc import Container

from hmmocr.errors import InputError
from hmmocr.files import FilePath
from hmmocr.formats.folders import identity, is_folder, parent_of
from hmmocr.formats.image_finder import ImageFinder, loose
from hmmocr.formats.layout.reading import LayoutFile, NoLayout
from hmmocr.formats.walking import Item, is_xml
from hmmocr.progress import log

SIDE_FILES = "mets", "metadata", "doc"  # of an export


def without_doubles(items: list[Item], images: ImageFinder, named: Container[FilePath]) -> list[Item]:
    """Drop the images that a layout file speaks for, all but one layout file for each image, and other XML."""
    by_image: dict[str, dict[str, FilePath]] = defaultdict(dict)
    skipped: set[str] = set()
    for path in (item.path for item in items if is_xml(item.path) and not is_folder(item.path)):
        try:
            file = LayoutFile(path, images, only_head=True)
            found = file.found
            if found.image is None:
                key = loose(file.document.image_name) + identity(parent_of(parent_of(path))) + loose(path.stem)
            else:
                key = identity(found.image)
            by_image[key][identity(path)] = path
        except InputError as error:  # it is named in its turn
            if path.stem.lower() in SIDE_FILES or (isinstance(error, NoLayout) and path not in named):
                skipped.add(identity(path))
                continue
            found = images.find(path)
        skipped |= {identity(image) for image in (found.image, *found.copies) if image is not None}
    for rivals in (list(own.values()) for own in by_image.values() if len(own) > 1):
        best = max(rivals, key=lambda path: _claim(path, images))
        others = [path for path in rivals if path is not best]
        log.warning(f"{best} is used, and not {' or '.join(map(str, others))}, which describes the same page.")
        skipped |= set(map(identity, others))
    kept = {(identity(item.path) if is_xml(item.path) else place): item for place, item in enumerate(items)}
    return [item for item in kept.values() if identity(item.path) not in skipped]


def _claim(path: FilePath, images: ImageFinder) -> tuple[int, int, bool]:
    """The file with more text wins, then that with more lines, and then PAGE, which holds more."""
    try:
        page = LayoutFile(path, images).page()
    except InputError:
        return -1, 0, False
    n_characters = len("".join((page.text or "").split()))
    return n_characters, len(page.lines), page.source is not None and page.source.dialect == "page"
