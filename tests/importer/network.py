"""A small graph that several tests share, and what it must compute."""

import numpy as np
import torch
import torch.nn.functional as F

import torch_nd4j as nd

from .graphs import constant, graph, node, placeholder

RANDOM = np.random.default_rng(0)
FILTER = RANDOM.normal(size=(3, 3, 3, 4)).astype(np.float32)
BIAS, GAMMA, BETA, MEAN, VARIANCE, ALPHA = RANDOM.uniform(0.5, 2, (6, 4)).astype(np.float32)
SHIFT = np.float32([0.1, 0.2, 0.3])


def small_network():
    """A TensorFlow 1 graph with a strided SAME convolution and a size taken from its input."""
    variables = {"conv/weights": FILTER, "conv/biases": BIAS, "bn/gamma": GAMMA, "bn/beta": BETA}
    variables |= {"bn/moving_mean": MEAN, "bn/moving_variance": VARIANCE, "head/alpha": ALPHA}
    reads = [f"{name}/read" for name in variables]
    return graph(
        placeholder("image", (-1, -1, -1, 3), "DT_UINT8"),
        *(constant(name, values) for name, values in variables.items()),
        *(node(read, "Identity", name) for read, name in zip(reads, variables, strict=True)),
        node("Cast", "Cast", "image", DstT="type: DT_FLOAT"),
        constant("sub/y", SHIFT),
        node("sub", "Sub", "Cast", "sub/y"),
        node(
            "conv/Conv2D",
            "Conv2D",
            "sub",
            reads[0],
            strides="list { i: [1, 2, 2, 1] }",
            padding="s: 'SAME'",
        ),
        node("conv/BiasAdd", "BiasAdd", "conv/Conv2D", reads[1]),
        node(
            "bn/FusedBatchNorm",
            "FusedBatchNorm",
            "conv/BiasAdd",
            *reads[2:6],
            is_training="b: false",
        ),
        node("Relu", "Relu", "bn/FusedBatchNorm"),
        node("head/mul", "Mul", "Relu", reads[6]),
        node("Shape", "Shape", "image"),
        constant("begin", [1]),
        constant("size", [2]),
        node("Slice", "Slice", "Shape", "begin", "size"),
        node("resize", "ResizeBilinear", "head/mul", "Slice"),
    )


def reference(image):
    _, height, width, _ = image.shape
    x = (image.float() - torch.tensor(SHIFT)).permute(0, 3, 1, 2)
    x = F.pad(x, [width % 2, 1, height % 2, 1])
    x = F.conv2d(x, torch.tensor(FILTER).permute(3, 2, 0, 1), torch.tensor(BIAS), 2)
    x = F.batch_norm(x, *map(torch.tensor, (MEAN, VARIANCE, GAMMA, BETA)), eps=1e-4).relu()
    return nd.resize_bilinear(x.permute(0, 2, 3, 1) * torch.tensor(ALPHA), height, width)


def images(*shape):
    return torch.tensor(np.random.default_rng(shape).integers(4, size=(*shape, 3), dtype=np.uint8))


def assert_computes_the_network(module):
    for image in (images(2, 10, 13), images(3, 15, 8)):
        torch.testing.assert_close(module(image), reference(image), rtol=1e-4, atol=1e-4)
