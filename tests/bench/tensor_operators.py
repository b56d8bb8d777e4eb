"""Times the public operators beside PyTorch and the straightforward kernels."""

import ctypes
import statistics
import sys
from collections.abc import Callable
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_void_p
from functools import partial

import torch
from bench.timing import Kernel, copy_rate, device_time, wall_time
from torch import Tensor
from torch.nn import functional

LIBRARY = ctypes.CDLL(sys.argv[1])
TYPES = {torch.uint8: 1, torch.float16: 9, torch.float32: 11}


class Resize(ctypes.Structure):
    INTS = "type sampling coordinates interleaved images channels sw sh width height letterbox"
    _fields_ = [("size", c_size_t), *((name, c_int) for name in INTS.split()), ("fill", c_float)]


class Head(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *((name, c_int) for name in ("kind", "w", "h", "anchors", "classes", "softmax", "new")),
        ("scale_x_y", c_float),
        ("parents", c_void_p),
        ("for_decoding", c_float * 65),
    ]


def call(name: str, *arguments: object) -> None:
    """Tensors go as their addresses, and the current stream comes last."""
    words = [c_void_p(a.data_ptr()) if isinstance(a, Tensor) else a for a in arguments]
    if getattr(LIBRARY, name)(*words, c_void_p(torch.cuda.current_stream().cuda_stream)):
        raise SystemExit(f"{name} failed")


def report(
    name: str,
    source: Tensor,
    peer: Callable[[Tensor], Tensor],
    ours: Kernel,
    plain: Kernel | None,
    tolerance: float,
) -> None:
    expected = peer(source)
    for kernel in filter(None, (ours, plain)):
        target = torch.full_like(expected, 77)
        kernel(source, target)
        if not (target.float() - expected.float()).abs().max() <= tolerance:
            raise SystemExit(f"{name}: differs from PyTorch")
    mine = device_time(ours, source, expected)
    theirs = device_time(lambda a, _: peer(a), source, expected)
    simple = f"{device_time(plain, source, expected):9.1f}" if plain else f"{'':9}"
    share = (source.nbytes + expected.nbytes) / mine / RATE
    print(f"{name:52} {mine:9.1f} {theirs:9.1f} {simple} {share:9.0%}", flush=True)


def bench_head(name: str, side: int, anchors: int, softmax: bool, dtype: torch.dtype) -> None:
    head = Head(ctypes.sizeof(Head), 2 if softmax else 0, side, side, anchors, 80, softmax)

    def peer(raw: Tensor) -> Tensor:
        classes = raw[:, :, 5:].softmax(2) if softmax else raw[:, :, 5:].sigmoid()
        return torch.cat(
            [raw[:, :, :2].sigmoid(), raw[:, :, 2:4], raw[:, :, 4:5].sigmoid(), classes], 2
        )

    def run(function: str, raw: Tensor, out: Tensor) -> None:
        call(function, byref(head), raw, out, TYPES[dtype], 64)

    raw = torch.randn(64, anchors, 85, side * side, device="cuda", dtype=dtype)
    plain = partial(run, "plain_activate_head") if dtype == torch.float32 else None
    report(f"{name}, batch 64, {dtype}", raw, peer, partial(run, "dnt_activate_head"), plain, 1e-3)


def bench_resize(
    shape: tuple[int, int, int, int],
    size: tuple[int, int],
    bilinear: bool,
    dtype: torch.dtype,
    interleaved: bool = False,
) -> None:
    n, c, h, w = shape
    options = Resize(
        ctypes.sizeof(Resize),
        TYPES[dtype],
        bilinear,
        2 * bilinear,
        interleaved,
        n,
        c,
        w,
        h,
        size[1],
        size[0],
    )
    layout = torch.channels_last if interleaved else torch.contiguous_format
    mode = "bilinear" if bilinear else "nearest"

    def peer(images: Tensor) -> Tensor:
        if dtype == torch.uint8 and bilinear:
            return functional.interpolate(images.float(), size, mode=mode).round().to(dtype)
        return functional.interpolate(images, size, mode=mode)

    def run(function: str, source: Tensor, target: Tensor) -> None:
        call(function, byref(options), source, target)

    source = (255 * torch.rand(shape, device="cuda")).to(dtype, memory_format=layout)
    plain = partial(run, "plain_resize") if dtype == torch.float32 and not interleaved else None
    name = f"{mode} {n}x{c}x{h}x{w} to {size[0]}x{size[1]}, {dtype}{', interleaved' * interleaved}"
    report(
        name.replace("torch.", ""),
        source,
        peer,
        partial(run, "dnt_resize"),
        plain,
        1 if dtype != torch.float32 else 0.1,
    )


def samples_of(source: Tensor, target: Tensor) -> object:
    rows = [(a.data_ptr(), b.data_ptr(), a.numel()) for a, b in zip(source, target, strict=True)]
    return (c_size_t * (3 * len(rows)))(*(word for row in rows for word in row))


def cast(samples: object, count: int) -> None:
    call("dnt_cast", samples, count, 1, 11, c_double(1), c_double(0))


def bench_cast() -> None:
    source = torch.randint(256, (256, 3_000_000), device="cuda", dtype=torch.uint8)
    report(
        "cast 64x1000x1000x3, uint8 to float32",
        source[:64],
        Tensor.float,
        lambda a, b: cast(samples_of(a, b), 64),
        None,
        0,
    )
    print(f"\n{'cast with its upload, call to completion, us':52} {'ours':>9} {'table':>9}")
    target = torch.empty(source.shape, device="cuda")
    host = torch.empty(1 << 20, dtype=torch.int64).pin_memory()
    for batch in (1, 4, 16, 64, 256):
        samples = samples_of(source[:batch], target[:batch])
        times = []
        for work in (
            partial(cast, samples, batch),
            partial(call, "plain_cast", samples, batch, host, host.cuda()),
        ):
            target.fill_(-1)
            times.append(wall_time(work))
            if not torch.equal(target[:batch], source[:batch].float()):
                raise SystemExit("a cast is wrong")
        print(f"{f'batch {batch}':52} {times[0]:9.1f} {times[1]:9.1f}")


def bench_transfer() -> None:
    transfer = c_void_p()
    LIBRARY.dnt_transfer_open(byref(transfer))
    print(
        f"\n{'transfer, call to completion, us':42}",
        *(f"{title:>9}" for title in ("ours", "on GPU", "on CPU", "fp32 copy")),
    )
    for pinned in (True, False):
        for count in (10**power for power in range(2, 8)):
            values = torch.rand(count).half()
            host, device = values.float().pin_memory() if pinned else values.float(), values.cuda()
            wide = host.cuda()
            for name, target, source, link in (
                ("upload", device, host, (wide, host)),
                ("download", host, device, (host, wide)),
            ):
                work = partial(
                    call,
                    f"dnt_{name}",
                    transfer,
                    target,
                    *((9, source) if name == "upload" else (source, 9)),
                    c_size_t(count),
                )
                rounds: list[list[float]] = [[], [], []]
                for converter in (0, 1, 2) * 5:
                    LIBRARY.choose_converter(transfer, converter)
                    target.zero_()
                    rounds[converter].append(wall_time(work, 5 if count > 10**5 else 31))
                    if not torch.equal(target.cpu().half(), values):
                        raise SystemExit("a transfer is wrong")
                times = [*map(statistics.median, rounds), wall_time(partial(Tensor.copy_, *link))]
                row = f"{name}, {'pinned' if pinned else 'ordinary'}, {count:,}"
                print(f"{row:42}", *(f"{each:9.1f}" for each in times))
    LIBRARY.dnt_transfer_close(transfer)


def bench_nms() -> None:
    boxes = torch.rand(300, 4, device="cuda") * torch.tensor([1, 1, 0.4, 0.4], device="cuda")
    scores = torch.rand(300, 80, device="cuda")

    def peer(given: Tensor) -> Tensor:
        left = given.clone()
        order = given.T.argsort(dim=1, descending=True, stable=True).contiguous()
        call("plain_nms", boxes, left, order, 300, 80, c_float(0.45))
        return left

    def ours(given: Tensor, left: Tensor) -> None:
        call("dnt_nms_sort", boxes, left.copy_(given), 300, 80, c_float(0.45), c_float(0))

    report("NMS 300x80 (peer: its sort, then a plain kernel)", scores, peer, ours, None, 0)


torch.set_num_threads(1)
RATE = copy_rate()
print(f"{torch.cuda.get_device_name()} copies at {RATE / 1e6:.2f} TB/s")
print(f"{'us':52} {'ours':>9} {'PyTorch':>9} {'plain':>9} {'of copy':>9}")
for precision in (torch.float32, torch.float16):
    bench_head("yolo 52x52", 52, 3, False, precision)
    bench_head("region 13x13", 13, 5, True, precision)
    bench_head("region 19x19", 19, 5, True, precision)
    bench_resize((800, 256, 14, 14), (28, 28), True, precision)
    bench_resize((32, 128, 26, 26), (52, 52), False, precision)
    bench_resize((32, 128, 104, 104), (208, 208), False, precision)
    bench_resize((32, 128, 104, 104), (208, 208), True, precision)
    bench_resize((32, 128, 104, 104), (208, 208), True, precision, interleaved=True)
    bench_resize((64, 3, 576, 768), (416, 416), True, precision)
bench_resize((64, 3, 576, 768), (416, 416), True, torch.uint8, interleaved=True)
bench_nms()
bench_cast()
bench_transfer()
