import numpy as np
import pytest
from PIL import Image

import hmmocr
from hmmocr.image import loading

GREY = np.full((20, 60), 255, np.uint8)
GREY[5:15, 10:14] = 0


def load(source):
    return loading.load_grey(hmmocr.read(source)[0])


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "LA", "CMYK", "I", "F"])
def test_every_mode_gives_the_same_grey(tmp_path, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / "line.tif")
    assert np.array_equal(load(tmp_path / "line.tif"), GREY)


@pytest.mark.parametrize(
    "array", [GREY / 255, GREY > 0, GREY.astype(np.uint16) * 16, np.dstack([GREY] * 3), GREY[..., None]]
)
def test_every_kind_of_array_gives_the_same_grey(array):
    assert np.array_equal(load(array), GREY)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.where(GREY, 60_000, 12_000).astype(np.uint16)).save(tmp_path / "line.png")
    assert np.unique(load(tmp_path / "line.png")).tolist() == [51, 255]


def test_ink_on_a_transparent_ground_lies_on_white():
    assert np.array_equal(load(Image.fromarray(np.dstack([0 * GREY, 255 - GREY]))), GREY)


def test_the_outside_of_a_mask_takes_the_papers_grey():
    alpha = np.full_like(GREY, 255)
    alpha[:, 40:] = 0
    assert np.array_equal(load(Image.fromarray(np.dstack([GREY // 2 * (alpha > 0), alpha]))), GREY // 2)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "line.png", exif=exif)
    assert np.array_equal(load(tmp_path / "line.png"), GREY)


def test_what_is_no_single_image_is_named(tmp_path, monkeypatch):
    image = Image.fromarray(GREY)
    image.save(tmp_path / "two.png", save_all=True, append_images=[image])
    image.save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:60])
    (tmp_path / "text.png").write_text("no image")
    for name, cause in {
        "two.png": "several",
        "cut.png": "truncated",
        "text.png": "not an image",
        "no.png": "exist",
    }.items():
        with pytest.raises(hmmocr.InputError, match=f"{name}.*{cause}"):
            load(tmp_path / name)
    with pytest.raises(hmmocr.InputError, match="finite"):
        load(np.full((5, 5), np.nan))
    monkeypatch.setattr(loading, "MAX_PIXELS", 1000)
    with pytest.raises(hmmocr.InputError, match="60 × 20 pixels"):
        load(tmp_path / "whole.png")
