import json
from copy import deepcopy

import pytest
import torch
from torch import nn

from labelsift.common.errors import InputError
from labelsift.deep.networks import NETWORKS, build_network, input_statistics, reset

IMAGE = (3, 16, 16)


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


def changed(before, after):
    old = before.state_dict()
    return {key for key, value in after.state_dict().items() if not torch.equal(value, old[key])}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("preact-resnet18", {10: 11_171_274, 100: 11_217_444}),
        ("preact-resnet18-textbook", {10: 11_172_170, 100: 11_218_340}),
        ("resnet18", {10: 11_173_962, 100: 11_220_132}),
        ("resnet34", {10: 21_282_122, 100: 21_328_292}),
        ("resnet50", {14: 23_536_718, 1000: 25_557_032}),
        ("wrn-28-10", {10: 36_489_290, 100: 36_546_980}),
        ("wrn-28-10-plain", {10: 36_479_194, 100: 36_536_884}),
        ("wrn-28-2", {10: 1_467_610, 100: 1_479_220}),
        ("cnn9", {10: 4_434_570, 100: 4_446_180}),
    ],
)
def test_parameter_counts_are_the_published_ones(name, counts):
    with torch.device("meta"):
        assert {k: size(build_network(name, (3, 32, 32), k)) for k in counts} == counts


@pytest.mark.parametrize(
    ("name", "side", "expected"),
    [
        ("preact-resnet18", 32, 0.556e9),
        ("wrn-28-10", 32, 5.95e9),
        ("resnet50", 224, 4.09e9),
        ("resnet32", 32, 69e6),
        ("small-cnn", 16, 1.4e6),
    ],
)
def test_multiply_adds_show_that_the_strides_are_in_place(name, side, expected):
    work = []
    with torch.device("meta"):
        network = build_network(name, (3, side, side), 10).eval()
        for part in network.modules():
            if isinstance(part, nn.Conv2d):
                part.register_forward_hook(
                    lambda conv, _, out: work.append(conv.weight.numel() * out[0, 0].numel())
                )
        network(torch.empty(1, 3, side, side))
    assert sum(work) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_takes_small_and_odd_sides(name):
    for shape in [(3, 32, 32) if name == "cnn9" else IMAGE, (3, 97, 45)]:
        with torch.device("meta"):
            network, inputs = build_network(name, shape, 7).eval(), torch.empty(2, *shape)
            features = network.features(inputs)
            assert features.shape == (2, network.width)
            assert network.head(features).shape == (2, 7)


def test_the_two_preactivated_forms_differ_in_their_identity_shortcut():
    inputs = torch.randn(2, 64, 4, 4)
    for name, expected in [
        ("preact-resnet18", inputs.relu()),
        ("preact-resnet18-textbook", inputs),
    ]:
        block = build_network(name, IMAGE, 2).body[1][0].eval()
        nn.init.zeros_(block.branch[-1].weight)
        torch.testing.assert_close(block(inputs), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("small-cnn", IMAGE), ("resnet32", IMAGE), ("wrn-28-2", IMAGE), ("mlp", (5,)), ("mlp", IMAGE)],
)
def test_seeds_gradients_and_resetting_the_last_stage(name, shape):
    torch.manual_seed(0)
    network = build_network(name, shape, 3)
    torch.manual_seed(0)
    assert not changed(build_network(name, shape, 3), network)

    network(torch.randn(4, *shape)).square().sum().backward()
    assert all(parameter.grad.any() for parameter in network.parameters())

    before = deepcopy(network)
    reset(network.last_stage())
    last = max(at for at, stage in enumerate(network.body) if size(stage))
    assert {tuple(key.split(".")[:2]) for key in changed(before, network)} == {("body", str(last))}
    assert any(key.endswith("running_mean") for key in changed(before, network))


def test_linear_has_no_stage_to_reset():
    network, rows = build_network("linear", (5,), 3), torch.randn(2, 5)
    assert torch.equal(network.features(rows), rows)
    assert size(network.last_stage()) == 0


@pytest.mark.parametrize(
    ("network", "shape", "message"),
    [
        ("resnet19", IMAGE, "preact-resnet18, .*mlp"),
        ("", IMAGE, "no network"),
        ("resnet18", (5,), "use mlp or linear"),
        ("cnn9", IMAGE, "at least 28"),
        (7, IMAGE, "int is no network"),
        (nn.Linear(5, 4), (5,), r"\(4,\).* 3 classes"),
        (nn.Linear(6, 3), (5,), r"fails on .* \(5,\)"),
        (nn.LSTM(5, 3), (5,), "returns a tuple"),
        (nn.Sequential(nn.Linear(3, 3), nn.Softmax(1)), (3,), "remove what follows"),
        (nn.Sequential(nn.Linear(5, 3), nn.LogSoftmax(1)), (5,), "remove what follows"),
        (nn.Sequential(nn.Conv2d(3, 3, 16), nn.Flatten()), IMAGE, "from an nn.Linear"),
    ],
)
def test_refusals(network, shape, message):
    with pytest.raises(InputError, match=message):
        build_network(network, shape, 3)


class HeadFirst(nn.Module):
    def __init__(self):
        super().__init__()
        self.out = nn.Linear(8, 3)
        self.first, self.second, self.norm = nn.Linear(5, 6), nn.Linear(6, 8), nn.BatchNorm1d(8)

    def hidden(self, rows):
        return self.norm(self.second(self.first(rows).relu()))

    def forward(self, rows):
        return self.out(self.hidden(rows))


def test_a_users_module_is_split_at_the_last_layer_that_it_runs_and_never_changed():
    module, rows = HeadFirst(), torch.randn(4, 5)
    original = deepcopy(module)
    network = build_network(module, (5,), 3)
    assert network.training and network.width == 8 and size(network) == size(module)
    assert torch.equal(network.last_stage().weight, module.second.weight)
    assert torch.equal(network.eval().features(rows), original.eval().hidden(rows))
    assert torch.equal(network(rows), original(rows))
    reset(network)
    assert module.training and not changed(original, module)


@pytest.mark.parametrize("factory", [HeadFirst, lambda: nn.Linear(5, 3), lambda: nn.LazyLinear(3)])
def test_a_factory_gives_new_weights_each_time(factory):
    one, two = (build_network(factory, (5,), 3) for _ in range(2))
    assert one(torch.randn(4, 5)).shape == (4, 3)
    assert "head.weight" in changed(one, two)


def save_tiny(kind, folder):
    """Saved with a classifier, as the published ResNet and ViT are."""
    from transformers import AutoConfig, AutoModelForImageClassification

    settings = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    settings |= {"intermediate_size": 8, "image_size": 32, "patch_size": 8}
    if kind == "resnet":
        settings = {"embedding_size": 4, "hidden_sizes": [4, 8], "depths": [1, 1]}
    model = AutoModelForImageClassification.from_config(AutoConfig.for_model(kind, **settings))
    model.save_pretrained(folder)
    return model.eval()


@pytest.mark.parametrize("kind", ["resnet", "dinov2", "vit"])
def test_a_pretrained_backbone(kind, tmp_path, capfd):
    model, images = save_tiny(kind, tmp_path), torch.randn(2, 3, 32, 32)
    capfd.readouterr()
    network = build_network(str(tmp_path), (3, 32, 32), 3)
    assert capfd.readouterr() == ("", "")

    outputs = model.base_model(images)
    expected = outputs.last_hidden_state[:, 0] if kind == "vit" else outputs.pooler_output
    torch.testing.assert_close(network.eval().features(images), expected.flatten(1))
    assert 0 < size(network.last_stage()) < size(network.body)

    network(torch.randn(2, *IMAGE)).sum().backward()
    assert all(p.grad is not None for p in network.parameters() if p.requires_grad)

    (tmp_path / "model.safetensors").unlink()
    blank = build_network(str(tmp_path), (3, 32, 32), 3, pretrained=False).eval()
    assert not torch.allclose(blank.features(images), network.features(images))
    blank.load_state_dict(network.state_dict())
    torch.testing.assert_close(blank(images), network(images))


def test_backbones_that_are_pickled_partial_damaged_or_need_their_own_code(tmp_path):
    from safetensors.torch import save_file

    def refused(message, **options):
        with pytest.raises(InputError, match=message):
            build_network(str(tmp_path), IMAGE, 3, **options)

    weights = save_tiny("resnet", tmp_path).state_dict()
    save_file(dict(list(weights.items())[1:]), tmp_path / "model.safetensors")
    refused("no weights for embedder")
    (tmp_path / "model.safetensors").write_text("cut short")
    refused("damaged")
    (tmp_path / "model.safetensors").unlink()
    torch.save(weights, tmp_path / "pytorch_model.bin")
    refused("has no model.safetensors")

    (tmp_path / "custom.py").write_text("raise SystemExit('the code was run')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    refused("needs code", pretrained=False)


@pytest.mark.parametrize(
    "sizes",
    [
        {"size": 224},
        {"size": {"height": 224, "width": 224}},
        {"size": {"shortest_edge": 224}},
        {"size": {"shortest_edge": 256}, "crop_size": {"height": 224, "width": 224}},
        {"size": 224, "crop_size": 200, "do_center_crop": False},
    ],
)
def test_input_statistics(sizes, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(InputError, match="made for transformers"):
        input_statistics(str(tmp_path))
    settings = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.1, 0.2, 0.3], **sizes}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    assert input_statistics(str(tmp_path)) == ((0.4, 0.5, 0.6), (0.1, 0.2, 0.3), 224)


def test_a_folder_does_not_hide_a_name(tmp_path, monkeypatch):
    (tmp_path / "mlp").mkdir()
    monkeypatch.chdir(tmp_path)
    assert input_statistics("mlp") is None
    assert build_network("mlp", (5,), 3).width == 256
