"""What an imported model is like to use. These need no TensorFlow."""

import copy
import io
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import torch_nd4j as nd
from torch_nd4j.importer import registry

from .graphs import constant, graph, node, placeholder
from .network import ALPHA, MEAN, assert_computes_the_network, images, reference, small_network


@pytest.fixture
def model():
    return nd.from_tensorflow(small_network())


def test_names_and_kinds(model):
    assert not any(module.training for module in model.modules())
    assert (model.input_names, model.output_names) == (["image:0"], ["resize:0"])
    assert type(model.conv.Conv2D) is torch.nn.Conv2d
    assert type(model.bn.FusedBatchNorm) is torch.nn.BatchNorm2d
    # Saved state dicts depend on these names.
    trained = ["conv.Conv2D.weight", "conv.Conv2D.bias", "head.alpha"]
    trained += ["bn.FusedBatchNorm.weight", "bn.FusedBatchNorm.bias"]
    assert dict(model.named_parameters()).keys() == set(trained)
    statistics = ["running_mean", "running_var", "num_batches_tracked"]
    assert model.state_dict().keys() == {*trained, *(f"bn.FusedBatchNorm.{s}" for s in statistics)}
    assert_computes_the_network(model)


def saved(save, load, module):
    file = io.BytesIO()
    save(module, file)
    return load(io.BytesIO(file.getvalue()))


def exported(model):
    free = dict.fromkeys(range(3), torch.export.Dim.DYNAMIC)
    program = torch.export.export(model, (images(2, 12, 16),), dynamic_shapes=[free])
    return saved(torch.export.save, torch.export.load, program).module()


ROUTES = {
    "deepcopy": copy.deepcopy,
    "pickle": lambda model: saved(pickle.dump, pickle.load, model),
    "script": lambda model: saved(torch.jit.save, torch.jit.load, torch.jit.script(model)),
    "script a copy": lambda model: torch.jit.script(saved(pickle.dump, pickle.load, model)),
    "export": exported,
    "compile": lambda model: torch.compile(model, fullgraph=True, backend="aot_eager"),
}


@pytest.mark.parametrize("route", ROUTES)
def test_route_computes_and_trains(model, route):
    module = ROUTES[route](model)
    assert_computes_the_network(module)
    module(images(2, 9, 9)).sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in module.parameters())


def test_a_pickle_from_the_first_release_opens_without_protobuf():
    """Never write this file again: it stands for those that users hold."""
    path = Path(__file__).with_name("small_network_0.1.pt")
    assert_computes_the_network(torch.load(path, weights_only=False))
    script = (
        "import sys, torch; sys.modules['google'] = sys.modules['tensorboard'] = None;"
        "torch.load(sys.argv[1], weights_only=False)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True, cwd=path.parents[2])


def test_fine_tuning_and_the_state_dict(model):
    image, optimizer = images(4, 8, 8), torch.optim.Adam(model.parameters(), 0.05)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        losses.append(model.train()(image).square().mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2
    assert not torch.equal(model.bn.FusedBatchNorm.running_mean, torch.tensor(MEAN))

    fresh = nd.from_tensorflow(small_network())
    assert_computes_the_network(fresh)
    fresh.load_state_dict(saved(torch.save, torch.load, model.state_dict()))
    assert torch.equal(fresh(image), model.eval()(image))


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_to_dtype(model, dtype):
    image = images(1, 6, 7)
    torch.testing.assert_close(
        model.to(dtype)(image), reference(image).to(dtype), rtol=0.1, atol=0.3
    )


def test_to_device(model, device):
    image = images(1, 6, 7)
    result = model.to(device)(image.to(device))
    torch.testing.assert_close(result.cpu(), reference(image), rtol=1e-2, atol=1e-2)
    assert model.to("meta")(image.to("meta")).shape == (1, 6, 7, 4)


def test_layers_see_channels_last(model):
    seen = []
    for layer in (model.conv.Conv2D, model.bn.FusedBatchNorm):
        layer.register_forward_hook(lambda _, inputs, output: seen.extend([*inputs, output]))
    model(images(2, 10, 13))
    assert [t.is_contiguous(memory_format=torch.channels_last) for t in seen] == [True] * 4


def test_named_ends_cut_the_graph():
    source = small_network()
    source.node.append(node("unsupported", "Mystery", "resize"))
    model = nd.from_tensorflow(source, ["bn/moving_mean/read", "Relu:0"], ["head/mul", "Relu"])
    x = torch.randn(1, 2, 2, 4)
    torch.testing.assert_close(model(torch.zeros(4), x), (x * torch.tensor(ALPHA), x))
    assert list(model.state_dict()) == ["head.alpha"]


def test_inferred_ends_skip_leftovers():
    source = graph(
        placeholder("b"),
        placeholder("a"),
        placeholder("unused"),
        constant("leftover", [1.0]),
        node("leftover/read", "Identity", "leftover"),
        node("init", "NoOp", "^leftover/read"),
        node("sub", "Sub", "a", "b", "^init"),
        node("halves", "Unpack", "sub", num="i: 2"),
    )
    model = nd.from_tensorflow(source)
    assert (model.input_names, model.output_names) == (["b:0", "a:0"], ["halves:0", "halves:1"])
    assert model(torch.ones(2), torch.tensor([5.0, 7.0])) == (4, 6)


def test_wrong_inputs_are_named(model):
    with pytest.raises(
        ValueError, match=r"image must have shape \[-1, -1, -1, 3\].*\[1, 3, 8, 8\]"
    ):
        model(torch.zeros(1, 3, 8, 8, dtype=torch.uint8))
    with pytest.raises(TypeError, match="x must be floating point"):
        nd.from_tensorflow(graph(placeholder(), node("y", "Neg", "x")))(torch.ones(1).byte())


def test_user_converters(monkeypatch):
    for op in ("Shrink", "Label"):
        monkeypatch.setitem(registry.CONVERTERS, op, None)

    @nd.register_converter("Shrink")
    def shrink(b, x, *, threshold: float = 0.5):
        return b.layer(torch.nn.Softshrink(threshold), x, like=x)

    @nd.register_converter("Label")
    def label(b, x, *, text):
        return b.emit("{} + len({})", x, text, like=x)

    text = "'); raise SystemExit  # {} «0»"
    nodes = [placeholder(), node("y", "Shrink", "x", threshold="f: 1"), node("z", "Label", "y")]
    nodes[2].attr["text"].s = text.encode()
    assert nd.from_tensorflow(graph(*nodes))(torch.tensor(3.0)) == 2 + len(text)
    with pytest.raises(ValueError, match="Shrink: attribute bias=2"):
        nd.from_tensorflow(graph(placeholder(), node("y", "Shrink", "x", bias="i: 2")))
