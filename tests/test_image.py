"""The image operators against OpenCV: on the GPU, and as the same code in a loop on the host."""

import ctypes
import functools
from ctypes import byref, c_size_t, c_uint64, c_void_p
from unittest import SkipTest

from support.programs import BUILD, QUICK, need_module

need_module("cv2")

import numpy as np  # noqa: E402
from image import operators  # noqa: E402
from image.operators import Image, Pixels  # noqa: E402

POISON = 0xA5


class Host:
    def __init__(self):
        self.library = ctypes.CDLL(BUILD / "image-on-host.so")

    def place(self, array):
        return array.ctypes.data

    def fetch(self, array, address):
        pass


class Card:
    def __init__(self):
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError:
            raise SkipTest("no NVIDIA driver") from None
        self.library = ctypes.CDLL(BUILD / "libdarknet_turbo.so")
        context = c_void_p()
        if self.driver.cuInit(0) or not hasattr(self.library, "dnt_image_add"):
            raise SkipTest("no card, or built without nvcc")
        assert self.driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
        assert self.driver.cuCtxSetCurrent(context) == 0

    def place(self, array):
        address, size = c_uint64(), c_size_t(array.nbytes)
        assert self.driver.cuMemAlloc_v2(byref(address), size) == 0
        assert self.driver.cuMemcpyHtoD_v2(address, c_void_p(array.ctypes.data), size) == 0
        return address.value

    def fetch(self, array, address):
        target, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        assert self.driver.cuMemcpyDtoH_v2(target, c_uint64(address), size) == 0
        assert self.driver.cuMemFree_v2(c_uint64(address)) == 0


class Region:
    """An image among poisoned bytes. Memory ends with its last pixel, for the sanitizer's sake."""

    def __init__(self, side, case, pixels, is_target, random):
        rows, row = len(pixels), pixels[0].nbytes
        start = pixels.itemsize * int(random.choice([0, 0, 1, 2, 3, 16]))
        pitch = int(random.choice([row, -(-row // 16) * 16, row + 6 * pixels.itemsize]))
        starts = start + pitch * np.arange(rows)
        self.places = starts[:, None] + np.arange(row)
        if "I420" in case.name and case.details["420"] == ("target" if is_target else "source"):
            halves = self.places[rows * 2 // 3 :].reshape(-1, 2, row // 2)
            halves[:, 1] = halves[:, 0] + pitch // 2
        self.memory = np.full(self.places.max() + 1, POISON, np.uint8)
        if not is_target:
            self.memory[self.places] = pixels.reshape(rows, -1).view(np.uint8)
        self.side, self.like, self.address = side, pixels, side.place(self.memory)
        self.image = case.describe(pixels, self.address + start, pitch, is_target)

    def read(self):
        self.side.fetch(self.memory, self.address)
        pixels = self.memory[self.places]
        self.memory[self.places] = POISON
        assert (self.memory == POISON).all(), "bytes around the image were written"
        return pixels.view(self.like.dtype).reshape(self.like.shape)


def check(side, case, random, in_place=False):
    expected = case.expected()
    regions = [Region(side, case, source, False, random) for source in case.sources]
    target = regions[0] if in_place else Region(side, case, expected, True, random)
    images = [region.image for region in (*regions, target)]
    operators.call(side.library, case.function, *images, *case.arguments)
    case.check(target.read(), expected)
    for region, source in zip(regions, case.sources, strict=True):
        assert region is target or np.array_equal(region.read(), source)


def on_both(test):
    for suffix, side in (("on_host", Host), ("gpu", Card)):
        globals()[f"test_{test.__name__}_{suffix}"] = functools.partial(lambda s: test(s()), side)


def sizes_and_types(*sizes):
    for seed, size in enumerate(sizes[: 1 if QUICK else None]):
        for dtype in (np.uint8, np.float32):
            yield Pixels(*size, dtype, seed)


@on_both
def match_opencv(side):
    for pixels in sizes_and_types((321, 43), (1283, 11), (64, 32), (1, 1), (2, 19), (17, 2)):
        for case in operators.usual_cases(pixels):
            check(side, case, pixels.random)


@on_both
def convert_the_whole_colour_cube(side):
    steps = np.arange(256, dtype=np.uint8)
    cube = np.stack(np.meshgrid(steps, steps, steps), -1).reshape(4096, 4096, 3)
    for name in operators.CONVERSIONS[8:14]:
        case = operators.conversion(Pixels(1, 1, np.uint8), name)
        case.sources, got = [cube], np.zeros_like(cube)
        placed = [(array, side.place(array)) for array in (cube, got)]
        images = (case.describe(array, address, 0, array is got) for array, address in placed)
        operators.call(side.library, "convert", *images, *case.arguments)
        for pair in placed:
            side.fetch(*pair)
        case.check(got, case.expected())


@on_both
def take_unusual_settings(side):
    for pixels in sizes_and_types((37, 23), (5, 3), (130, 70)):
        random = pixels.random
        for attempt in range(10):
            source = pixels.make(random.choice([1, 3, 4]))
            top, left, width, height = map(int, random.integers(1, 40, 4))
            mask = (random.random((height, width)) < random.choice([0.1, 0.6, 1])).astype(np.uint8)
            mask[height // 3, width // 2] = 1
            across, down = random.choice([0.11, 0.25, 0.5, 0.77, 1, 2, 3.3], 2)
            for case in (
                operators.pad(source, attempt % 5, top, left),
                operators.morphology(source, ("dilate", "erode")[attempt % 2], mask),
                operators.warp(source, attempt < 5, attempt % 5, 360 * random.random(), across),
                *(operators.resize(source, k, across, down) for k in ("nearest", "linear", "area")),
            ):
                check(side, case, random)
        check(side, operators.morphology(source, "erode", np.eye(127, dtype=np.uint8)), random)
        for case in operators.arithmetic(pixels, 3):
            check(side, case, random, in_place=True)


@on_both
def refuse_bad_images(side):
    memory = np.zeros(4096, np.uint8)
    start = side.place(memory)

    def image(offset=0, width=8, height=8, channels=1, type=1, pitch=0):
        return Image(start + offset, width, height, channels, type, pitch)

    far, flat = image(2048), (ctypes.c_double * 6)(1, 2, 0, 2, 4, 0)
    for words, *call in (
        ("null", "flip", Image(), far, 1),
        ("size of 0x8x1", "flip", image(width=0), far, 1),
        ("size of 8x8x5", "flip", image(channels=5), far, 1),
        ("but the target's 8x8", "flip", image(height=9), far, 1),
        ("pitch of 7", "flip", image(pitch=7), far, 1),
        ("multiples", "flip", image(type=11, pitch=34), image(2048, type=11), 1),
        ("type or channels", "flip", image(type=11), far, 1),
        ("DNT_I8", "abs", image(), far),
        ("overlap", "flip", image(), image(), 1),
        ("overlap", "add", far, image(1), image()),
        ("overlap", "flip", image(pitch=32), image(32 + 25, pitch=32), 1),
        ("overlap", "convert", image(), image(90, channels=3), 14),
        ("unknown", "flip", image(), far, 0),
        ("unknown", "convert", image(), far, 99),
        ("from 3 to 1 channels", "convert", image(), far, 4),
        ("even size", "convert", image(height=7), image(2048, height=7, channels=3), 14),
        ("not inside", "pad", image(), far, 1, 0, 0, None),
        ("no inverse", "warp_affine", image(), far, flat, 1, 0, None),
        ("all zeros", "erode", image(), far, bytes(9), 3, 3),
        ("outside 1 to 127", "dilate", image(), far, None, 128, 3),
    ):
        try:
            operators.call(side.library, *call)
        except ValueError as error:
            assert words in str(error), error
        else:
            raise AssertionError(f"accepted: {words}")
    operators.call(side.library, "flip", image(pitch=32), image(8, pitch=32), 1)
    side.fetch(memory, start)
