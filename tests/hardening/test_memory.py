"""Each check runs in a new process, whose peak memory no other test has raised."""

import resource
import subprocess
import sys

import pytest
import torch

import torch_nd4j as nd

from ..sanitizers import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def megabytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def in_new_process(function):
    program = f"from {__name__} import {function.__name__} as check; check()"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def many_calls():
    x, shape = torch.rand(1, 2, 2, 4), torch.tensor([2, 0])
    leaf, out, scripted = (
        x.clone().requires_grad_(),
        x.clone(),
        torch.jit.script(nd.nn.ResizeArea(3, 3)),
    )

    def refused():
        try:
            nd.broadcast(x, [3])
        except ValueError:
            return
        raise AssertionError

    calls = [
        lambda: nd.resize_bilinear(leaf, 3, 5).sum().backward(),
        lambda: nd.resize_bicubic(x, 2, 2, out=out),
        lambda: nd.depth_to_space(x, 2),
        lambda: nd.broadcast(x, [2, 2, 2, 4]),
        lambda: nd.diag_part(nd.diag(x)),
        lambda: nd.reduction_shape(shape, shape[1]),
        lambda: scripted(x),
        refused,
    ]

    def resident_after(rounds):
        for call in calls * rounds:
            call()
        return megabytes("VmRSS")

    before = resident_after(1000)
    # One leaked allocation in each call would be over 3 MB.
    assert resident_after(125_000) - before < 2


def large_calls():
    x = torch.rand(2, 16, 700, 900).contiguous(memory_format=torch.channels_last)
    nd.resize_bilinear(x[..., :99, :99], 200, 200, data_format="NCHW")
    overlapping = x.as_strided((1, 1, 5000, 5000), (1, 1, 1, 2))
    long_rows = x[:1, :1, :1, :1].expand(1, 16, 2**16, 64)
    for call in (
        lambda: nd.resize_bilinear(x.permute(0, 3, 2, 1), 10, 10, align_corners=True),
        lambda: nd.resize_bilinear(overlapping, 1250, 1250, data_format="NCHW"),
        lambda: nd.resize_nearest_neighbor(long_rows, 16, 16),
        lambda: nd.resize_bilinear(long_rows, 16, 16),
        lambda: nd.resize_bilinear(x, 600, 1000, data_format="NCHW"),
        lambda: nd.resize_bicubic(x[:, ::2], 1000, 700, data_format="NCHW"),
        lambda: torch.ops.nd4j._resize_bilinear_backward(x, 90, 90, nhwc=False),
        lambda: nd.space_to_depth(x.transpose(2, 3), 4, "NCHW"),
        lambda: torch.ops.nd4j._broadcast_to_backward(x, [700, 1]),
    ):
        with open("/proc/self/clear_refs", "w") as peak:
            peak.write("5")  # Resets the peak.
        before, size = megabytes("VmRSS"), call().nbytes / 2**20
        assert megabytes("VmHWM") - before < size + 4 + torch.get_num_threads()


def pixels_of_very_many_taps():
    torch.set_num_threads(2)
    x = torch.ones(1, 16, 2**22, 1)
    before = megabytes("VmRSS")
    assert nd.resize_area(x, 16, 1).eq(1).all()
    assert torch.ops.nd4j._resize_bilinear_backward(x, 16, 1).eq(2**22).all()
    # The taps take two rows' worth, each thread holds two rows, and the last row is copied.
    assert megabytes("VmHWM") - before < 8 * x[0, 0].nbytes / 2**20

    limit = int(megabytes("VmData") + 500) << 20
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    with pytest.raises(torch.OutOfMemoryError, match="resize_area: out of memory for scratch"):
        nd.resize_area(x.expand(-1, -1, -1, 600), 16, 1)


def test_scratch_is_a_few_rows_and_its_lack_is_an_error():
    in_new_process(pixels_of_very_many_taps)


def test_memory_stays_flat_over_a_million_calls():
    in_new_process(many_calls)


def test_a_call_needs_little_more_than_its_output():
    in_new_process(large_calls)


def test_a_failed_allocation_leaves_the_ops_usable():
    x = torch.ones(1, 1, 1, 64)
    for call in (
        lambda: nd.resize_bilinear(x, 2**23, 2**23),
        lambda: nd.diag(x.expand(2**20, 1, 1, 64)),
    ):
        with pytest.raises(torch.OutOfMemoryError, match="out of memory"):
            call()
    assert nd.resize_bilinear(x, 2, 2).sum() == 256
