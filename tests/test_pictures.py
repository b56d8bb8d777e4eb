"""Pictures of every format and orientation and of extreme sizes, which Pillow makes."""

import os
import resource
import subprocess
from pathlib import Path

from support.programs import (
    CFG,
    COMMAND,
    PICTURE,
    WEIGHTS,
    assert_close,
    detect,
    detections,
    need_module,
    need_tool,
    refusal,
)

need_module("PIL")

from PIL import Image, ImageOps  # noqa: E402


def test_all_eight_orientations():
    upright = detections(PICTURE)[0]["objects"]
    for orientation, undoing in enumerate((1, 2, 3, 4, 5, 8, 7, 6), 1):
        picture = Image.open(PICTURE)
        picture.getexif()[0x112] = undoing
        stored = ImageOps.exif_transpose(picture)
        stored.getexif()[0x112] = orientation
        names = ("turned.jpg", "turned.png", "turned.webp", "turned.tif")
        for name in names:
            options = {} if name == "turned.tif" else {"quality": 95, "compress_level": 1}
            stored.save(name, exif=stored.getexif(), **options)
        for frame in detections(*names):
            assert_close(frame["objects"], upright)


def test_orientation_behind_other_segments():
    picture = Image.open(PICTURE)
    picture.getexif()[0x112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save("a.jpg", exif=picture.getexif(), quality=95)
    jpeg = Path("a.jpg").read_bytes()
    others = b"\xff\xfe\x00\x06note" + b"\xff\xe1\x00\x06xmp\0" + b"\xff\xe2\xff\xff" + bytes(65533)
    Path("a.jpg").write_bytes(jpeg[:2] + others + jpeg[2:])
    assert_close(detections("a.jpg")[0]["objects"], detections(PICTURE)[0]["objects"])


def assert_same_boxes(*words):
    first, *others = (frame["objects"] for frame in detections(*words))
    assert first and others and all(objects == first for objects in others)


def test_webp_and_tiff_give_the_pixels_of_png():
    picture = Image.open(PICTURE)
    Path("in").mkdir()
    picture.save("in/a.png")
    picture.save("in/b.webp", lossless=True)
    picture.convert("RGBA").save("in/c.tiff", big_tiff=True)
    for packing in ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"):
        picture.save(f"in/{packing}.TIF", compression=packing)
    assert_same_boxes("in", "-draw", "out")
    assert len(list(Path("out").iterdir())) == 7
    for name, options in (("lossy.webp", {}), ("lossy.tif", {"compression": "jpeg"})):
        picture.save(name, **options)
        Image.open(name).save("twin.png")
        assert_same_boxes(name, "twin.png")
    for name in ("pages.tif", "frames.webp"):
        picture.save(name, save_all=True, append_images=[picture.rotate(90)], lossless=True)
        assert_same_boxes("in/a.png", name)
        assert f"{name} has several pages or frames" in detect(name).err


def test_pnm_of_any_depth_gives_the_boxes_of_its_twin():
    need_tool("ffmpeg")
    for mode, kind in (("L", 5), ("RGB", 6)):
        picture = Image.open(PICTURE).convert(mode).resize((320, 240))
        picture.save("twin.png")
        samples = picture.tobytes()
        for name, magic, most, body in (
            ("8.pnm", kind, 255, samples),
            ("16.pnm", kind, 65535, bytes(byte for each in samples for byte in (each, 7))),
            ("text.pnm", kind - 3, 255, b"".join(b"%d\n" % each for each in samples)),
            ("12.pnm", kind, 4095, b"".join((each * 16).to_bytes(2, "big") for each in samples)),
            ("7.pnm", kind, 127, bytes(each // 2 for each in samples)),
        ):
            Path(name).write_bytes(b"P%d\n# scanned\n320 240\n%d\n" % (magic, most) + body)
        assert_same_boxes("twin.png", "8.pnm", "16.pnm", "text.pnm")
        twin, *scaled = detections("twin.png", "12.pnm", "7.pnm")
        for frame in scaled:
            assert_close(frame["objects"], twin["objects"], 0.005)
    assert "16.pnm: such files need ffmpeg" in refusal("16.pnm", env={"PATH": ""})


def test_a_large_picture_of_16_bits():
    need_tool("ffmpeg")
    gray = Image.open(PICTURE).convert("L").resize((3264, 2448))
    gray.save("twin.pgm")
    wide = Image.merge("LA", (gray, gray)).tobytes()
    Path("wide.pgm").write_bytes(b"P5 3264 2448 65535\n" + wide)
    assert_same_boxes("twin.pgm", "wide.pgm")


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


def peak_bytes(*words):
    environment = {**os.environ, "DARKNET_TURBO": "cpu"}
    child = subprocess.Popen(
        [COMMAND, "detect", CFG, WEIGHTS, "-quiet", *words],
        env=environment,
        stderr=subprocess.DEVNULL,
    )
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0
    return usage.ru_maxrss * 1024


def test_memory_does_not_grow_with_the_cores():
    """Each of these takes the whole budget, so they are decoded one after the other."""
    Image.new("L", (16320, 12240), 99).save("vast.jpg")
    alone = peak_bytes("vast.jpg")
    assert alone > 800e6 and peak_bytes(*["vast.jpg"] * 6) < 1.2 * alone


def test_too_large_is_refused_before_allocating():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    Path("vast.ppm").write_bytes(b"P6 25000 25000 255\n")
    message = refusal("vast.ppm", preexec_fn=cap, timeout=5, env={"DARKNET_TURBO": "cpu"})
    assert "vast.ppm: 25000x25000 is outside the limits" in message


def test_cut_short_is_refused():
    for name in ("cut.jpg", "cut.png", "cut.bmp", "cut.ppm", "cut.gif", "cut.webp", "cut.tif"):
        Image.open(PICTURE).save(name)
        Path(name).write_bytes(Path(name).read_bytes()[:-3000])
        assert f"{name}: " in refusal(name)
    Image.open(PICTURE).save("cut.pgm")
    Path("cut.pgm").write_bytes(Path("cut.pgm").read_bytes()[:-1])
    assert "cut short" in refusal("cut.pgm")


def test_cut_or_damaged_huffman_tables_fail_alone():
    Image.open(PICTURE).save("a.jpg", progressive=True)
    whole = Path("a.jpg").read_bytes()
    for at in (whole.index(b"\xff\xc4") + 5, whole.rindex(b"\xff\xc4") + 5):
        Path("bad.jpg").write_bytes(whole[:at] + b"\xff" * 16 + whole[at + 16 :])
        done = detect("bad.jpg", "a.jpg", status=1)
        assert "bad.jpg: the JPEG is damaged" in done.err and "a.jpg: 6 objects" in done.out
