"""The command line and the generated list of ops."""

from pathlib import Path

import pytest
import torch

from torch_nd4j.cli import main
from torch_nd4j.importer import from_tensorflow
from torch_nd4j.importer.reference import render_page

from .graphs import graph, node, placeholder
from .network import assert_computes_the_network, small_network

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("good.pb").write_bytes(small_network().SerializeToString())
    Path("odd.pb").write_bytes(graph(placeholder(), node("y", "Mystery", "x")).SerializeToString())

    def run(command):
        return main(command.split()), "".join(capsys.readouterr())

    return run


def test_inspect(run):
    status, text = run("inspect good.pb")
    assert status == 0
    assert "Inputs:\n  image:0  uint8  [?, ?, ?, 3]\n" in text
    assert "Outputs:\n  resize:0  float32  [?, ?, ?, 4]\n" in text
    assert "1  BiasAdd\n" in text
    assert text.endswith("Unsupported:\n  none\n")
    assert run("inspect odd.pb")[1].endswith("Unsupported:\n  Mystery: no converter (node 'y')\n")


def test_convert(run):
    assert run("convert good.pb model.pt") == (0, "Wrote model.pt\n")
    assert_computes_the_network(torch.jit.load("model.pt"))
    assert run("convert good.pb model.pt2")[0] == 0
    assert_computes_the_network(torch.export.load("model.pt2").module())


def test_an_export_takes_the_size_that_its_graph_pads_to(run, shared_data):
    path = shared_data / "models" / "deeplab_portrait.pb"
    Path("deeplab.pb").write_bytes(path.read_bytes())
    assert run("convert deeplab.pb model.pt2 --shape 1,300,401,3")[0] == 0
    image = torch.randint(256, (1, 513, 513, 3), dtype=torch.uint8)
    with torch.no_grad():
        result = torch.export.load("model.pt2").module()(image)
        torch.testing.assert_close(result, from_tensorflow(path)(image))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect absent.pb", "absent.pb"),
        ("convert odd.pb model.pt", "Mystery"),
        ("convert good.pb good.pb", "the graph itself"),
        ("convert good.pb absent/model.pt", "a folder that exists"),
        ("convert good.pb model.pt2 --shape 1,3,8,8", "must have shape"),
        ("convert good.pb model.pt2 --input Relu --output head/mul", "--shape"),
    ],
)
def test_failures_write_nothing(run, command, message):
    status, text = run(command)
    assert status == 1
    assert message in text
    assert sorted(path.name for path in Path().iterdir()) == ["good.pb", "odd.pb"]


def test_a_failed_save_keeps_the_old_file(run, monkeypatch):
    def fill_the_disk(module, path):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(torch.jit, "save", fill_the_disk)
    Path("model.pt").write_bytes(b"old")
    assert run("convert good.pb model.pt")[0] == 1
    assert Path("model.pt").read_bytes() == b"old"
    assert len(list(Path().iterdir())) == 3


def test_the_list_of_ops_is_current():
    assert (ROOT / "docs" / "tensorflow-ops.md").read_text() == render_page()
