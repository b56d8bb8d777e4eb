"""Pictures of every orientation and of extreme sizes, which Pillow makes."""

import resource
from pathlib import Path

from support.programs import PICTURE, assert_close, detections, need_module, refusal

need_module("PIL")

from PIL import Image, ImageOps  # noqa: E402


def test_all_eight_orientations():
    upright = detections(PICTURE)[0]["objects"]
    for orientation, undoing in enumerate((1, 2, 3, 4, 5, 8, 7, 6), 1):
        picture = Image.open(PICTURE)
        picture.getexif()[0x112] = undoing
        stored = ImageOps.exif_transpose(picture)
        stored.getexif()[0x112] = orientation
        stored.save("turned.jpg", exif=stored.getexif(), quality=95)
        assert_close(detections("turned.jpg")[0]["objects"], upright)


def test_slivers_give_finite_boxes_and_drawings():
    for size in ((1, 1), (1, 5000), (5000, 1)):
        Image.new("RGB", size, "red").save("sliver.png")
        for flags in ([], ["-letter_box"]):
            assert detections("sliver.png", "-thresh", 0, *flags, "-draw", "out", "-overwrite")[0][
                "objects"
            ]
            assert Image.open("out/sliver.png.jpg").size == size


def test_a_hundred_megapixels():
    Image.open(PICTURE).resize((11600, 8700), Image.Resampling.NEAREST).save("large.jpg")
    assert_close(detections("large.jpg")[0]["objects"], detections(PICTURE)[0]["objects"])


def test_too_large_is_refused_before_allocating():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    Path("vast.ppm").write_bytes(b"P6 25000 25000 255\n")
    message = refusal("vast.ppm", preexec_fn=cap, timeout=5, env={"DARKNET_TURBO": "cpu"})
    assert "vast.ppm: 25000x25000 is outside the limits" in message


def test_cut_short_is_refused():
    for name in ("cut.jpg", "cut.png", "cut.bmp", "cut.ppm"):
        Image.open(PICTURE).save(name)
        Path(name).write_bytes(Path(name).read_bytes()[:-3000])
        assert f"{name}: " in refusal(name)
    Image.open(PICTURE).save("new.webp")
    assert "WebP" in refusal("new.webp")
