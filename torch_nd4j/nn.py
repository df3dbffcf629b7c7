"""The ops as layers, built as their ND4J classes are.

Pickles and TorchScript archives hold these classes' names and attributes.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import autograd, functional
from ._arguments import as_bool, as_int, as_ints, is_crd, is_nhwc, target_size
from ._declaration import Declaration
from ._layer import Layer

__all__ = [
    "Broadcast",
    "DepthToSpace",
    "Diag",
    "DiagPart",
    "Layer",
    "ReductionShape",
    "ResizeArea",
    "ResizeBicubic",
    "ResizeBilinear",
    "ResizeNearestNeighbor",
    "SpaceToDepth",
]


# torch.fx records these as calls, because they branch on an argument that it cannot see.
torch.fx.wrap("target_size")


@torch.fx.wrap
def _image_target(
    op: str, height: int | None, width: int | None, size: Tensor | list[int] | None
) -> tuple[int, int]:
    if height is not None and width is not None and size is None:
        return height, width
    sizes = target_size(op, None if height is None or width is None else [height, width], size)
    if len(sizes) != 2:
        raise ValueError(f"{op}: size must hold a height and a width, got {sizes}")
    return sizes[0], sizes[1]


@torch.fx.wrap
def _as_float32(x: Tensor) -> Tensor:
    return x.float() if isinstance(x, Tensor) and x.is_floating_point() else x


def _declare_blocks(function: type, name: str) -> Declaration:
    return Declaration(
        function,
        example=((0, 0, 0, 0), (1,)),
        i_args=("block_size", "nhwc"),
        optional_b_args=("crd",),
        tensorflow={name: {"block_size": "block_size", "data_format": "data_format"}},
        onnx={name: {"block_size": "blocksize", "mode": "mode"}},
    )


class _Blocks(Layer):
    def __init__(self, block_size: int, data_format: str = "NHWC", mode: str = "DCR") -> None:
        super().__init__()
        op = self.op_name()
        self.block_size: int = as_int(op, "block_size", block_size)
        self.data_format = "NHWC" if is_nhwc(op, data_format) else "NCHW"
        self.mode = "CRD" if is_crd(op, mode) else "DCR"
        self._check_arguments(self.block_size)


class DepthToSpace(_Blocks):
    """Applies `torch_nd4j.depth_to_space`."""

    declaration = _declare_blocks(autograd.DepthToSpaceFunction, "DepthToSpace")

    def forward(self, x: Tensor) -> Tensor:
        return functional.depth_to_space(x, self.block_size, self.data_format, self.mode)


class SpaceToDepth(_Blocks):
    """Applies `torch_nd4j.space_to_depth`."""

    declaration = _declare_blocks(autograd.SpaceToDepthFunction, "SpaceToDepth")

    def forward(self, x: Tensor) -> Tensor:
        return functional.space_to_depth(x, self.block_size, self.data_format, self.mode)


def _declare_resize(
    function: type,
    name: str,
    flags: tuple[str, ...] = ("align_corners", "half_pixel_centers"),
    **onnx: dict[str, str],
) -> Declaration:
    return Declaration(
        function,
        example=((0, 1, 1, 1), (1, 1)),
        i_args=("height", "width"),
        b_args=flags,
        # The layout is the third flag even where there is no second, so the two are not confused.
        optional_b_args=("not nhwc",) if len(flags) == 2 else ("half_pixel_centers", "not nhwc"),
        second_input=("height", "width"),
        tensorflow={name: {"height": "size", "width": "size", **{flag: flag for flag in flags}}},
        onnx=onnx,
    )


class _Resize(Layer):
    height: int | None
    width: int | None

    def __init__(
        self,
        height: int | None = None,
        width: int | None = None,
        align_corners: bool = False,
        half_pixel_centers: bool = False,
        data_format: str = "NHWC",
        *,
        as_float32: bool = False,
    ) -> None:
        super().__init__()
        op = self.op_name()
        if (height is None) != (width is None):
            raise ValueError(f"{op}: give both height and width or neither, got {height}, {width}")
        self.height = None if height is None else as_int(op, "height", height)
        self.width = None if width is None else as_int(op, "width", width)
        self.align_corners = as_bool(op, "align_corners", align_corners)
        self.half_pixel_centers = as_bool(op, "half_pixel_centers", half_pixel_centers)
        self.data_format = "NHWC" if is_nhwc(op, data_format) else "NCHW"
        self.as_float32 = as_bool(op, "as_float32", as_float32)
        size = (1, 1) if height is None else (self.height, self.width)
        self._check_arguments(*size, self.align_corners, self.half_pixel_centers)

    def calculate_output_data_types(self, dtypes: Sequence[torch.dtype]) -> list[torch.dtype]:
        result = super().calculate_output_data_types(dtypes)
        return [torch.float32] if self.as_float32 and result[0].is_floating_point else result


class ResizeBilinear(_Resize):
    """Applies `torch_nd4j.resize_bilinear`. Built without a size, it takes one in ``forward``.

    ``as_float32`` converts floating input first, as TensorFlow does.
    """

    declaration = _declare_resize(
        autograd.ResizeBilinearFunction,
        "ResizeBilinear",
        Resize={
            "height": "sizes",
            "width": "sizes",
            "align_corners": "coordinate_transformation_mode",
            "half_pixel_centers": "coordinate_transformation_mode",
        },
        Upsample={"height": "scales", "width": "scales"},
    )

    def forward(self, x: Tensor, size: Tensor | list[int] | None = None) -> Tensor:
        height, width = _image_target("resize_bilinear", self.height, self.width, size)
        return functional.resize_bilinear(
            _as_float32(x) if self.as_float32 else x,
            height,
            width,
            self.align_corners,
            self.half_pixel_centers,
            self.data_format,
        )


class ResizeNearestNeighbor(_Resize):
    """Applies `torch_nd4j.resize_nearest_neighbor`, with sizes as in `ResizeBilinear`."""

    declaration = _declare_resize(autograd.ResizeNearestNeighborFunction, "ResizeNearestNeighbor")

    def forward(self, x: Tensor, size: Tensor | list[int] | None = None) -> Tensor:
        height, width = _image_target("resize_nearest_neighbor", self.height, self.width, size)
        return functional.resize_nearest_neighbor(
            _as_float32(x) if self.as_float32 else x,
            height,
            width,
            self.align_corners,
            self.half_pixel_centers,
            self.data_format,
        )


class ResizeBicubic(_Resize):
    """Applies `torch_nd4j.resize_bicubic`, with sizes as in `ResizeBilinear`."""

    declaration = _declare_resize(autograd.ResizeBicubicFunction, "ResizeBicubic")

    def forward(self, x: Tensor, size: Tensor | list[int] | None = None) -> Tensor:
        height, width = _image_target("resize_bicubic", self.height, self.width, size)
        return functional.resize_bicubic(
            _as_float32(x) if self.as_float32 else x,
            height,
            width,
            self.align_corners,
            self.half_pixel_centers,
            self.data_format,
        )


class ResizeArea(_Resize):
    """Applies `torch_nd4j.resize_area`, with sizes as in `ResizeBilinear`."""

    declaration = _declare_resize(autograd.ResizeAreaFunction, "ResizeArea", ("align_corners",))

    def __init__(
        self,
        height: int | None = None,
        width: int | None = None,
        align_corners: bool = False,
        data_format: str = "NHWC",
        *,
        as_float32: bool = False,
    ) -> None:
        super().__init__(height, width, align_corners, False, data_format, as_float32=as_float32)

    def forward(self, x: Tensor, size: Tensor | list[int] | None = None) -> Tensor:
        height, width = _image_target("resize_area", self.height, self.width, size)
        return functional.resize_area(
            _as_float32(x) if self.as_float32 else x,
            height,
            width,
            self.align_corners,
            self.data_format,
        )


class Broadcast(Layer):
    """Applies `torch_nd4j.broadcast`. Built without a shape, it takes one in ``forward``."""

    declaration = Declaration(
        autograd.BroadcastFunction,
        example=((), ([],)),
        aliases=("broadcast",),
        second_input=("shape",),
        tensorflow={"BroadcastTo": {"shape": "shape"}},
        onnx={"Expand": {"shape": "shape"}},
    )
    shape: list[int] | None

    def __init__(self, shape: Sequence[int] | None = None) -> None:
        super().__init__()
        self.shape = None if shape is None else as_ints(self.op_name(), "shape", shape)
        self._check_arguments(self.shape or [])

    def forward(self, x: Tensor, size: Tensor | list[int] | None = None) -> Tensor:
        return functional.broadcast(x, target_size("broadcast_to", self.shape, size))


class _Diagonal(Layer):
    def __init__(self, in_place: bool = False) -> None:
        super().__init__()
        self.in_place = as_bool(self.op_name(), "in_place", in_place)
        if self.in_place:
            raise ValueError(
                f"{self.op_name()}: in_place=True is impossible, as input and output differ in size"
            )


def _flatten_vectors(x: Tensor) -> Tensor:
    """ND4J's by-name diag takes a scalar, a row and a column as vectors."""
    return x.reshape(-1) if x.dim() == 0 or (x.dim() == 2 and 1 in x.shape) else x


class Diag(_Diagonal):
    """Applies `torch_nd4j.diag`. ``in_place`` mirrors ND4J's constructor, and must be false."""

    declaration = Declaration(
        autograd.DiagFunction, example=((), ()), tensorflow={"Diag": {}}, prepare=_flatten_vectors
    )

    def forward(self, x: Tensor) -> Tensor:
        return functional.diag(x)


class DiagPart(_Diagonal):
    """Applies `torch_nd4j.diag_part`. ``in_place`` must be false, as for `Diag`."""

    declaration = Declaration(
        autograd.DiagPartFunction, example=((), ()), tensorflow={"DiagPart": {}}
    )

    def forward(self, x: Tensor) -> Tensor:
        return functional.diag_part(x)


class ReductionShape(Layer):
    """Applies `torch_nd4j.reduction_shape`."""

    declaration = Declaration(
        autograd.ReductionShapeFunction,
        example=((0,), (torch.empty(0, dtype=torch.int64, device="meta"),)),
        b_args=("keep_dims",),
        optional_b_args=("old_format",),
        second_input=("axis",),
    )

    def __init__(self, keep_dims: bool = False) -> None:
        super().__init__()
        self.keep_dims = as_bool(self.op_name(), "keep_dims", keep_dims)

    def forward(self, shape: Tensor, axis: Tensor) -> Tensor:
        return functional.reduction_shape(shape, axis, self.keep_dims)
