"""Each workload as a PyTorch user would write it."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .workloads import Workload

Form = Callable[[Tensor], Tensor]


def pytorch_forms(workload: Workload) -> dict[str, Form]:
    """The forms, by name."""
    if workload.is_resize:
        return _resizes(workload)
    if workload.is_blocks:
        return _blocks(workload)
    if workload.op == "broadcast":
        return {"PyTorch": lambda x: x.expand(workload.target).contiguous()}
    shape = workload.shape
    if workload.op == "diag":
        return {"PyTorch": lambda x: torch.diag(x.reshape(-1)).reshape(shape * 2)}
    half = shape[: len(shape) // 2]
    return {"PyTorch": lambda x: torch.diag(x.reshape(torch.Size(half).numel(), -1)).reshape(half)}


def _resizes(workload: Workload) -> dict[str, Form]:
    # Where PyTorch lacks the coordinates or the weights, its look-alike does the same work.
    options = {
        "resize_bilinear": {
            "mode": "bilinear",
            "align_corners": workload.coordinates == "align_corners",
        },
        "resize_bicubic": {
            "mode": "bicubic",
            "align_corners": workload.coordinates == "align_corners",
        },
        "resize_nearest_neighbor": {"mode": "nearest-exact"},
        "resize_area": {"mode": "area"},
    }[workload.op]
    to_float = not workload.dtype.is_floating_point and workload.op != "resize_nearest_neighbor"

    def nchw(x: Tensor) -> Tensor:
        return F.interpolate(x.float() if to_float else x, workload.target, **options)

    def nhwc(x: Tensor) -> Tensor:
        return nchw(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    return {"PyTorch": nhwc if workload.layout == "NHWC" else nchw}


def _blocks(workload: Workload) -> dict[str, Form]:
    (b,), (n, h, w, c) = workload.target, workload.shape
    to_space, is_nhwc = workload.op == "depth_to_space", workload.layout == "NHWC"
    split, order = {
        (True, True): ((n, h, w, b, b, -1), (0, 1, 3, 2, 4, 5)),
        (True, False): ((n, b, b, -1, h, w), (0, 3, 4, 1, 5, 2)),
        (False, True): ((n, h // b, b, w // b, b, c), (0, 1, 3, 2, 4, 5)),
        (False, False): ((n, c, h // b, b, w // b, b), (0, 3, 5, 1, 2, 4)),
    }[to_space, is_nhwc]
    shape = workload.meta_tensors()[1].shape
    forms: dict[str, Form] = {"PyTorch": lambda x: x.reshape(split).permute(order).reshape(shape)}
    if not is_nhwc:
        shuffle = torch.pixel_shuffle if to_space else torch.pixel_unshuffle
        forms["pixel_shuffle"] = lambda x: shuffle(x, b)
    return forms
