"""Convolutions, pools and normalisation against TensorFlow."""

import functools

import numpy as np
import pytest
import torch

import torch_nd4j as nd

from .graphs import constant, graph, node, placeholder
from .oracle import assert_within_range, build_graph, check, normal, tf

# One odd and one even size in each image, since SAME pads them differently.
IMAGE, VOLUME = normal(2, 9, 12, 4), normal(2, 5, 6, 7, 2)
PADDINGS = ["SAME", "VALID"]
EXPLICIT = [[[0, 0], [1, 2], [0, 3], [0, 0]], [[0, 0], [2, 2], [1, 1], [0, 0]]]
GEOMETRIES = [((1, 1), 1), ((1, 1), 2), ((3, 3), 1), ((3, 3), 2), ((2, 4), 1), ((4, 5), 3)]
nn = tf.nn


def layers_of(model, kind):
    return [module for module in model.modules() if isinstance(module, kind)]


@pytest.mark.parametrize("padding", PADDINGS + EXPLICIT)
def test_convolution(padding):
    def function(x):
        strided = [nn.conv2d(x, normal(*k, 4, 3), stride, padding) for k, stride in GEOMETRIES]
        uneven = nn.conv2d(x, normal(3, 2, 4, 3), (1, 2), padding)
        return [*strided, uneven, nn.conv2d(x, normal(3, 2, 4, 3), 1, padding, dilations=(2, 3))]

    check(function, IMAGE, shapes=[(None, None, None, 4)])


@pytest.mark.parametrize("shape", [None, (None,) * 4, (None, None, None, 4)])
def test_grouped_convolution(shape):
    model = check(lambda x: nn.conv2d(x, normal(3, 3, 2, 6), 1, "SAME"), IMAGE, shapes=[shape])
    assert len(layers_of(model, torch.nn.Conv2d)) == 1


@pytest.mark.parametrize("padding", PADDINGS + EXPLICIT)
@pytest.mark.parametrize("multiplier", [1, 3])
def test_depthwise_convolution(padding, multiplier):
    def function(x):
        return [
            nn.bias_add(
                nn.depthwise_conv2d(x, normal(*k, 4, multiplier), [1, s, s, 1], padding),
                normal(4 * multiplier),
            )
            for k, s in GEOMETRIES
        ]

    check(function, IMAGE)


def test_channels_first():
    def function(x):
        x = nn.bias_add(nn.conv2d(x, normal(3, 3, 4, 5), 2, "SAME", "NCHW"), normal(5), "NCHW")
        x, _, _ = tf.compat.v1.nn.fused_batch_norm(
            x, *(normal(5, seed=i) ** 2 for i in range(4)), data_format="NCHW", is_training=False
        )
        return [pool(x, 2, 2, "SAME", "NCHW") for pool in (nn.max_pool2d, nn.avg_pool2d)]

    try:
        check(function, IMAGE.transpose(0, 3, 1, 2), tolerance=1e-4)
    except (tf.errors.UnimplementedError, tf.errors.InvalidArgumentError):
        pytest.skip("this TensorFlow has no NCHW kernels for the CPU")


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("shape", [(None, None, None, 4), IMAGE.shape])
def test_dilation_avoids_space_to_batch(padding, shape):
    def function(x):
        return [
            nn.atrous_conv2d(x, normal(3, 3, 4, 2), 3, padding),
            nn.convolution(x, normal(2, 4, 4, 2), padding=padding, dilations=(3, 2)),
            nn.depthwise_conv2d(x, normal(3, 3, 4, 2), [1] * 4, padding, dilations=(2, 2)),
            nn.convolution(x[:, 0], normal(3, 4, 2), padding=padding, dilations=4),
        ]

    model = check(function, IMAGE, shapes=[shape])
    assert "to_batch" not in model.code
    dilations = [layer.dilation for layer in layers_of(model, torch.nn.Conv2d)]
    assert sorted(dilations) == [(1, 4), (2, 2), (3, 2), (3, 3)]


def test_padding_before_a_convolution():
    def function(x):
        return [
            nn.conv2d(tf.pad(x, paddings), normal(3, 3, 4, 2), 2, mode)
            for paddings in EXPLICIT
            for mode in PADDINGS
        ]

    check(function, IMAGE)


def test_shared_and_computed_filters():
    def function(x, given):
        shared = tf.constant(normal(3, 3, 4, 4))
        twice = nn.conv2d(nn.conv2d(x, shared, 1, "SAME"), shared, 2, "SAME")
        return [
            twice,
            nn.conv2d(x, given, 2, "SAME"),
            nn.depthwise_conv2d(x, given * 2, [1] * 4, "SAME"),
            nn.conv2d_transpose(x, given, tf.shape(x), 1),
        ]

    model = check(function, IMAGE, normal(3, 2, 4, 4), tolerance=1e-4)
    assert len(list(model.parameters())) == 1


@pytest.mark.parametrize("padding", PADDINGS + EXPLICIT)
@pytest.mark.parametrize(("kernel", "stride"), GEOMETRIES)
def test_transposed_convolution(padding, kernel, stride):
    def function(x):
        small = nn.conv2d(x, normal(*kernel, 4, 3), stride, padding)
        weight = normal(*kernel, 4, 3, seed=1)
        shapes = (tf.shape(x), IMAGE.shape)
        return [nn.conv2d_transpose(small, weight, shape, stride, padding) for shape in shapes]

    check(function, IMAGE, tolerance=1e-4)


@pytest.mark.parametrize("padding", PADDINGS)
def test_dilated_transposed_convolution(padding):
    def function(x):
        small = nn.atrous_conv2d(x, normal(3, 3, 4, 3), 2, padding)
        return nn.atrous_conv2d_transpose(small, normal(3, 3, 4, 3), IMAGE.shape, 2, padding)

    assert "to_batch" not in check(function, IMAGE, shapes=[IMAGE.shape], tolerance=1e-4).code


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("multiplier", [1, 2])
def test_transposed_depthwise_convolution(padding, multiplier):
    def function(x):
        strides, weight = [1, 2, 2, 1], normal(4, 3, 4, multiplier)
        small = nn.depthwise_conv2d(x, weight, strides, padding)
        return nn.depthwise_conv2d_backprop_input(tf.shape(x), weight, small, strides, padding)

    check(function, IMAGE, tolerance=1e-4)


@pytest.mark.parametrize("padding", PADDINGS + EXPLICIT)
@pytest.mark.parametrize("kernel", [2, 5])
def test_transposed_convolution_takes_the_sizes_that_tensorflow_does(padding, kernel):
    def function(x, sizes):
        return nn.conv2d_transpose(x, normal(kernel, 2, 3, 4), sizes, (3, 1), padding)

    width = {"SAME": 12, "VALID": 13}.get(str(padding)) or 13 - sum(padding[2])
    graph_def, _, outputs = build_graph(function, [IMAGE, np.int32([0] * 4)], [IMAGE.shape, [4]])
    model, accepted = nd.from_tensorflow(graph_def, outputs=outputs), 0
    for height in range(20, 34):
        sizes = np.int32([2, height, width, 3])
        try:
            expected = function(IMAGE, sizes).numpy()
        except tf.errors.OpError:
            with pytest.raises(ValueError, match="does not fit its input"):
                model(torch.tensor(IMAGE), torch.tensor(sizes))
        else:
            assert_within_range(model(torch.tensor(IMAGE), torch.tensor(sizes)), expected)
            accepted += 1
    assert accepted == 3


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("stride", [1, 2])
def test_volumes(padding, stride):
    def function(x):
        weight, strides = normal(3, 2, 3, 2, 4), [1, stride, stride, stride, 1]
        small = nn.conv3d(x, weight, strides, padding)
        return [
            small,
            nn.conv3d_transpose(small, weight, tf.shape(x), strides, padding),
            *(
                pool(x, k, stride, padding)
                for pool in (nn.max_pool3d, nn.avg_pool3d)
                for k in (2, 3)
            ),
        ]

    check(function, VOLUME, tolerance=1e-4)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("pool", [nn.max_pool2d, nn.avg_pool2d])
def test_pooling(padding, pool):
    geometries = [*GEOMETRIES, ((2, 2), 2), ((9, 9), 1), ((2, 2), 4)]
    check(lambda x: [pool(x, k, stride, padding) for k, stride in geometries], IMAGE - 5)


def test_pooling_with_odd_windows():
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}
    check(lambda x: tf.raw_ops.MaxPoolV2(input=x, **window), IMAGE)
    check(lambda x: nn.max_pool2d(x, 4, 2, EXPLICIT[0]), IMAGE - 5)
    check(lambda x: [pool(x, 25, 1, "SAME") for pool in (nn.max_pool2d, nn.avg_pool2d)], IMAGE)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("counts_batch", [False, True])
def test_max_pool_with_argmax(padding, counts_batch):
    with_ties = IMAGE.round()
    check(
        lambda x: nn.max_pool_with_argmax(x, 3, 2, padding, include_batch_in_index=counts_batch),
        with_ties,
    )


@pytest.mark.parametrize("padding", PADDINGS)
def test_image_patches(padding):
    sizes, strides, rates = [1, 2, 3, 1], [1, 2, 1, 1], [1, 3, 2, 1]
    check(lambda x: tf.image.extract_patches(x, sizes, strides, rates, padding), IMAGE)


@pytest.mark.parametrize("is_training", [False, True])
def test_fused_batch_norm(is_training):
    def function(x):
        statistics = [None, None] if is_training else [normal(4, seed=2), normal(4, seed=3) ** 2]
        results = tf.compat.v1.nn.fused_batch_norm(
            x, normal(4), normal(4, seed=1), *statistics, epsilon=0.01, is_training=is_training
        )
        return results if is_training else results[0]

    (layer,) = layers_of(check(function, IMAGE), torch.nn.BatchNorm2d)
    assert (layer.running_mean is None) == is_training


@pytest.mark.parametrize(
    ("x", "statistics_shape", "is_rank_known"),
    [
        (IMAGE, (4,), True),
        (IMAGE, (4,), False),
        (IMAGE, (1, 9, 1, 1), True),
        (IMAGE, (12, 1), True),
        (IMAGE, (1,), True),
        (IMAGE[0], (4,), True),
        (IMAGE[0, 0], (4,), True),
        (VOLUME, (2,), True),
    ],
)
@pytest.mark.parametrize(("has_offset", "has_scale"), [(True, True), (False, False)])
def test_unfused_batch_norm(x, statistics_shape, is_rank_known, has_offset, has_scale):
    mean, variance, offset, scale = (normal(*statistics_shape, seed=i) ** 2 for i in range(4))

    def function(x):
        statistics = tf.constant(mean), tf.constant(variance)
        affine = offset if has_offset else None, scale if has_scale else None
        return nn.batch_normalization(x, *statistics, *affine, 0.01)

    model = check(function, x, shapes=None if is_rank_known else [None])
    (layer,) = layers_of(model, torch.nn.modules.batchnorm._BatchNorm)
    np.testing.assert_array_equal(layer.running_var, variance.ravel())
    assert len(list(model.parameters())) == has_offset + has_scale


@pytest.mark.parametrize(
    ("shape", "statistics_shape"),
    [((2, 4, 1), (4,)), ((2, 4, 3, 1), (4,)), ((2, 1, 4), (4, 1)), ((4,), (1, 1, 4)), ((), (4,))],
)
def test_unfused_batch_norm_broadcasts_its_input(shape, statistics_shape):
    def function(x):
        constants = (tf.constant(normal(*statistics_shape, seed=i) ** 2) for i in range(4))
        return nn.batch_normalization(x, *constants, 0.01)

    for stated in (shape, (None,) * len(shape), None):
        check(function, normal(*shape), shapes=[stated])


def test_batch_norm_with_computed_constants():
    def function(x, given):
        return tf.compat.v1.nn.fused_batch_norm(
            x, given + 1.0, given, given, given * given, is_training=False
        )[0]

    check(function, IMAGE, normal(4))


def test_local_response_normalization_and_softmax():
    check(lambda x: [nn.lrn(x), nn.lrn(x, 1, 2.0, 0.3, 0.75)], IMAGE)
    for shape in ((None,) * 4, IMAGE.shape):
        check(
            lambda x: [nn.softmax(x), nn.softmax(x, 1), nn.log_softmax(x * 50)],
            IMAGE,
            shapes=[shape],
        )


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_fused_convolutions(mode):
    def function(x):
        options = {
            "paddings": EXPLICIT[0],
            "mode": mode,
            "strides": [1, 2, 2, 1],
            "padding": "SAME",
        }
        options["filter"] = normal(3, 3, 4, 2)
        resize = functools.partial(tf.raw_ops.FusedResizeAndPadConv2D, input=x, size=[13, 17])
        resized = [resize(resize_align_corners=flag, **options) for flag in (False, True)]
        return [tf.raw_ops.FusedPadConv2D(input=x, **options), resized]

    # TensorFlow's fused kernels disagree with its separate ops after a batch's first image.
    check(function, IMAGE[:1], tolerance=1e-4)


@pytest.mark.parametrize("mode", ["MIN_COMBINED", "MIN_FIRST"])
def test_eight_bit_weights(mode):
    def function(x):
        codes = tf.constant(np.arange(0, 256, 4).reshape(2, 2, 4, 4), tf.quint8)
        return nn.conv2d(x, tf.quantization.dequantize(codes, -0.37, 0.52, mode), 1, "SAME")

    assert len(layers_of(check(function, IMAGE), torch.nn.Conv2d)) == 1


def test_old_dilation():
    def function(x):
        margins = [[2, 3], [2, 2]]
        batches = tf.raw_ops.SpaceToBatch(input=x, paddings=margins, block_size=2)
        y = nn.conv2d(batches, normal(3, 3, 4, 2), 1, "VALID")
        return tf.raw_ops.BatchToSpace(input=y, crops=[[0, 1], [0, 0]], block_size=2)

    assert "to_batch" not in check(function, IMAGE).code


@pytest.mark.parametrize("is_scaled", [False, True])
def test_old_batch_norm(is_scaled):
    """TensorFlow no longer runs this op, so the function that replaced it is the oracle."""
    vectors = {name: normal(4, seed=i) ** 2 for i, name in enumerate(("m", "v", "beta", "gamma"))}
    flags = {"variance_epsilon": "f: 0.01", "scale_after_normalization": f"b: {is_scaled}"}
    norm = node("y", "BatchNormWithGlobalNormalization", "x", *vectors, **flags)
    model = nd.from_tensorflow(
        graph(placeholder(), *map(constant, vectors, vectors.values()), norm)
    )
    expected = nn.batch_norm_with_global_normalization(IMAGE, *vectors.values(), 0.01, is_scaled)
    np.testing.assert_allclose(model(torch.tensor(IMAGE)).detach(), expected, 1e-5, 1e-5)


def test_an_input_of_unstated_rank_exports():
    def function(x):
        small = nn.conv2d(x / 2 - normal(4), normal(3, 3, 4, 2), 2, "SAME")
        return nn.conv2d_transpose(small, normal(3, 3, 4, 2), tf.shape(x), 2)

    model, other = check(function, IMAGE, shapes=[None], tolerance=1e-4), normal(3, 14, 7, 4)
    free = dict.fromkeys(range(3), torch.export.Dim.DYNAMIC)
    program = torch.export.export(model, (torch.tensor(IMAGE),), dynamic_shapes=[free])
    assert_within_range(program.module()(torch.tensor(other)), function(other).numpy())
