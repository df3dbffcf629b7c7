"""The ops and their sample inputs. A row here gets every check that the ops share.

ReductionShape takes two integer tensors and has no derivative: see test_reduction_shape.py.
"""

import dataclasses
import itertools
import math
import random
from collections.abc import Callable

import numpy as np
import pytest
import torch

import torch_nd4j as nd

from . import oracles

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
INTEGERS += (torch.uint16, torch.uint32, torch.uint64)
COMPLEX = (torch.complex64, torch.complex128)
EVERY_DTYPE = (*FLOATS, *INTEGERS, *COMPLEX, torch.bool, torch.float8_e4m3fn, torch.float8_e5m2)
LAYOUTS = ("NHWC", "NCHW")
MODES = ({}, {"align_corners": True}, {"half_pixel_centers": True})


@dataclasses.dataclass(frozen=True)
class Op:
    name: str  # Of the function and of its oracle.
    layer: str
    dtypes: tuple
    samples: Callable  # Lists (shape, arguments). The first is small and has no size under 2.
    random_sample: Callable  # Gives one more from a random.Random.
    interpolates: bool = False
    exports_to_onnx: bool = True

    def __repr__(self):
        return self.name

    @property
    def cases(self):
        return [Case(self, *sample) for sample in self.samples()]

    def random_cases(self, count, seed=0):
        generator = random.Random(seed)
        return [Case(self, *self.random_sample(generator)) for _ in range(count)]


@dataclasses.dataclass(frozen=True)
class Case:
    op: Op
    shape: tuple
    arguments: dict

    def __repr__(self):
        return f"{self.op.name}{list(self.shape)}{self.arguments}".replace(" ", "")

    def __call__(self, x, **more):
        return getattr(nd, self.op.name)(x, **self.arguments, **more)

    def layer(self):
        return getattr(nd.nn, self.op.layer)(**self.arguments)

    def positional_arguments(self):
        properties = self.layer().properties_for_function()
        return [value for name, value in properties.items() if name != "in_place"]

    def dispatcher_call(self):
        """The op in torch.ops.nd4j, and its arguments after the tensor."""
        arguments = dict(self.arguments)
        if "data_format" in arguments:
            arguments["nhwc"] = arguments.pop("data_format") == "NHWC"
        if "mode" in arguments:
            arguments["crd"] = arguments.pop("mode") == "CRD"
        return getattr(torch.ops.nd4j, self.layer().op_name()), arguments

    def input(self, dtype=torch.float32, device="cpu", seed=0):
        return random_tensor(self.shape, dtype, seed).to(device)

    def expected(self, x):
        oracle, x = getattr(oracles, self.op.name), x.detach().cpu().resolve_conj().resolve_neg()
        if self.op.interpolates:
            values = x.float() if x.dtype in (torch.float16, torch.bfloat16) else x
            with np.errstate(invalid="ignore"):
                y = torch.from_numpy(oracle(values.numpy(), **self.arguments).copy())
            return y.to(x.dtype) if x.is_floating_point() else y
        # The other ops move whole elements, so the oracle says where each one goes.
        places = np.arange(1, x.numel() + 1).reshape(x.shape)
        sources = torch.from_numpy(np.array(oracle(places, **self.arguments), order="C"))
        elements = torch.cat([x.new_zeros(1), x.reshape(-1)]).view(torch.uint8)
        moved = elements.reshape(-1, x.element_size())[sources.reshape(-1)]
        return moved.reshape(-1).view(x.dtype).reshape(sources.shape)


def random_tensor(shape, dtype=torch.float32, seed=0):
    generator = torch.Generator().manual_seed(seed)
    if dtype.is_complex:
        return torch.randn(shape, generator=generator, dtype=dtype)
    if dtype.is_floating_point:
        return torch.randn(shape, generator=generator, dtype=torch.float64).to(dtype)
    return (
        torch.randint(-(2**63), 2**63 - 1, shape, generator=generator)
        .remainder(2 if dtype == torch.bool else 2**63 - 1)
        .mul(3)
        .to(dtype)
    )


def in_layout(nhwc_shape, data_format):
    *batch, height, width, channels = nhwc_shape
    return nhwc_shape if data_format == "NHWC" else (*batch, channels, height, width)


def block_sample(is_deep, shape, block, data_format, mode):
    n, h, w, c = shape
    shape = (n, h, w, c * block**2) if is_deep else (n, h * block, w * block, c)
    arguments = {"block_size": block, "data_format": data_format, "mode": mode}
    return in_layout(shape, data_format), arguments


def block_op(name, layer, is_deep):
    sizes = [((2, 2, 3, 2), 2), ((1, 3, 2, 1), 1), ((1, 1, 1, 3), 3), ((0, 2, 2, 2), 2)]
    sizes += [((2, 2, 0, 1), 2), ((2, 19, 67, 3), 2), ((1, 23, 45, 1), 3), ((65, 4, 4, 3), 4)]
    sizes += [((1, 5, 9, 37), 2), ((1, 3, 41, 1), 8)]
    options = list(itertools.product(LAYOUTS, ("DCR", "CRD")))

    def random_sample(generator):
        shape = [generator.randint(1, top) for top in (3, 12, 50, generator.choice((1, 4, 20)))]
        return block_sample(is_deep, shape, generator.randint(1, 6), *generator.choice(options))

    def samples():
        return [block_sample(is_deep, *size, *option) for size in sizes for option in options]

    return Op(name, layer, EVERY_DTYPE, samples, random_sample)


def resize_sample(shape, size, data_format, mode):
    arguments = {"height": size[0], "width": size[1], "data_format": data_format, **mode}
    return in_layout(shape, data_format), arguments


def resize_op(name, layer, modes=MODES, dtypes=FLOATS + INTEGERS, **traits):
    sizes = [((2, 3, 4, 2), (5, 7)), ((1, 7, 6, 1), (3, 2)), ((3, 2, 2), (2, 5))]
    sizes += [((1, 1, 1, 2), (3, 4)), ((1, 4, 5, 1), (1, 1)), ((2, 3, 3, 2), (3, 3))]
    sizes += [((0, 4, 4, 3), (5, 3)), ((1, 2, 2, 0), (3, 3)), ((2, 14, 23, 3), (46, 41))]
    sizes += [((1, 40, 150, 3), (27, 100)), ((1, 45, 190, 2), (13, 17)), ((1, 9, 9, 21), (30, 70))]
    sizes += [((1, 6, 70, 67), (4, 45)), ((1, 13, 900, 1), (15, 2100))]
    options = list(itertools.product(LAYOUTS, modes))

    def random_sample(generator):
        def side():
            return generator.randint(1, generator.choice((4, 30, 120)))

        channels = generator.choice((1, 2, 3, 4, generator.randint(5, 70)))
        shape = (generator.randint(1, 2), side(), side(), channels)
        return resize_sample(shape, (side(), side()), *generator.choice(options))

    def samples():
        return [resize_sample(*size, *option) for size in sizes for option in options]

    return Op(name, layer, dtypes, samples, random_sample, **traits)


def broadcast_samples():
    pairs = [((2, 3), (4, 2, 3)), ((3, 1), (2, 3, 4)), ((), ()), ((), (5,)), ((1, 1), (5, 3))]
    pairs += [((2, 3), (2, 3)), ((1, 2), (0, 2)), ((0,), (3, 0)), ((3,), (2, 50, 51, 3))]
    pairs += [((2, 1, 1, 67), (2, 9, 11, 67)), ((3, 70, 41, 1), (3, 70, 41, 3))]
    pairs += [((5, 1, 1), (6, 5, 7, 7)), ((1,), (70001,)), ((2, 1, 3, 1, 2), (3, 2, 9, 3, 20, 2))]
    pairs += [((41, 1), (70, 41, 12)), ((3, 1, 5), (3, 900, 5)), ((700, 1), (700, 11))]
    pairs += [((5000,), (3, 5000)), ((1,) * 9, (2,) * 10)]
    return [(shape, {"shape": list(target)}) for shape, target in pairs]


def random_broadcast(generator):
    target = [0]
    while not 0 < math.prod(target) < 200_000:
        tops = generator.choices((3, 20, 300, 3000), (3, 3, 2, 1), k=generator.randint(1, 5))
        target = [generator.randint(1, top) for top in tops]
    shape = [generator.choice((1, size)) for size in target[generator.randint(0, 1) :]]
    return tuple(shape), {"shape": target}


def diagonal_op(name, layer, repeats):
    def random_sample(generator):
        return tuple(generator.randint(1, 6) for _ in range(generator.randint(0, 3))) * repeats, {}

    def samples():
        return [
            (shape * repeats, {}) for shape in [(2, 3), (4,), (), (1,), (2, 0), (2, 1, 3), (301,)]
        ]

    return Op(name, layer, EVERY_DTYPE, samples, random_sample)


OPS = [
    block_op("depth_to_space", "DepthToSpace", is_deep=True),
    block_op("space_to_depth", "SpaceToDepth", is_deep=False),
    resize_op("resize_bilinear", "ResizeBilinear", interpolates=True),
    resize_op(
        "resize_nearest_neighbor", "ResizeNearestNeighbor", dtypes=(*FLOATS, *INTEGERS, torch.bool)
    ),
    resize_op("resize_bicubic", "ResizeBicubic", interpolates=True, exports_to_onnx=False),
    resize_op("resize_area", "ResizeArea", MODES[:2], interpolates=True, exports_to_onnx=False),
    Op("broadcast", "Broadcast", EVERY_DTYPE, broadcast_samples, random_broadcast),
    diagonal_op("diag", "Diag", repeats=1),
    diagonal_op("diag_part", "DiagPart", repeats=2),
]


def first_cases(op):
    """The op's first sample, in each of its layouts and modes."""
    cases = op.cases
    if "data_format" not in cases[0].arguments:
        return cases[:2]
    return list(
        itertools.takewhile(lambda case: sorted(case.shape) == sorted(cases[0].shape), cases)
    )


def small_cases(op):
    return [
        case
        for case in op.cases
        if math.prod(case.shape) <= 100 and case(case.input()).numel() <= 200
    ]


each_op = pytest.mark.parametrize("op", OPS, ids=repr)
each_first_case = pytest.mark.parametrize(
    "case", [op.cases[0] for op in OPS], ids=lambda case: case.op.name
)


def strided_views(x):
    """Tensors equal to `x`, stored in other ways."""
    rank = x.dim()
    orders = {tuple(reversed(range(rank))), (*range(1, rank), 0)[:rank]}
    if rank > 2:
        orders |= {
            (1, 0, *range(2, rank)),
            (0, *range(2, rank), 1),
            (0, rank - 1, *range(1, rank - 1)),
        }
    for order in sorted(orders):
        yield x.permute(order).contiguous().permute(tuple(np.argsort(order)))
    for step in (1, 2):
        if step**rank * x.numel() < 1e6 and rank <= 6:
            larger = x.new_zeros([size * step + 2 for size in x.shape])
            yield larger[tuple(slice(1, 1 + size * step, step) for size in x.shape)].copy_(x)
    yield x.new_zeros(x.numel() + 1)[1:].view(x.shape).copy_(x)


def assert_same_bits(actual, expected, context=None):
    """NaNs count as equal: which NaN an operation gives is up to the hardware."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), context
    pair = [tensor.detach().cpu().resolve_conj().resolve_neg() for tensor in (actual, expected)]
    if actual.dtype in FLOATS:
        pair = [torch.where(tensor.isnan(), torch.nan, tensor) for tensor in pair]
    left, right = (
        tensor.new_empty(tensor.numel()).copy_(tensor.reshape(-1)).view(torch.uint8)
        for tensor in pair
    )
    assert torch.equal(left, right), context
