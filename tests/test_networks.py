"""Networks other than the default: their own recipe, or a refusal."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from sklearn_catlr import ImageEmbedder

torch = pytest.importorskip("torch", reason="the torch extra is not installed")
transformers = pytest.importorskip("transformers")

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), np.uint8)
SQUARE = {"height": 32, "width": 32}
VIT = {
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "intermediate_size": 8,
    "image_size": 32,
    "patch_size": 8,
}
PYRAMID = {"hidden_sizes": [8] * 4, "depths": [1] * 4}


def save(folder, kind="ViT", settings=VIT, processor="ViT", shard="1GB", **recipe):
    config = getattr(transformers, f"{kind}Config")(**settings, initializer_range=0.5)
    model = getattr(transformers, f"{kind}Model")(config).eval()
    model.save_pretrained(folder, max_shard_size=shard)
    recipe = {
        "image_processor_type": f"{processor}ImageProcessor",
        "size": SQUARE,
        **recipe,
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(recipe))
    return model


def output_of(model, folder):
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    with torch.no_grad():
        return model(
            **processor(list(map(Image.fromarray, IMAGES)), return_tensors="pt")
        )


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def embedded(folder):
    return ImageEmbedder(folder).fit_transform(IMAGES)


@pytest.mark.parametrize(
    "recipe",
    [
        {"processor": "MobileViT", "do_flip_channel_order": True, "crop_size": SQUARE},
        {"do_rescale": False},
        {"rescale_factor": 1 / 127.5, "image_mean": [1, 0, 0.5]},
        {"processor": "Bit", "do_center_crop": False, "crop_size": 16},
        {"shard": "2KB"},
    ],
)
def test_images_are_prepared_as_its_processor_does(tmp_path, recipe):
    expected = output_of(save(tmp_path, **recipe), tmp_path).pooler_output
    assert_allclose(embedded(tmp_path), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("PoolFormer", PYRAMID),
        ("Segformer", PYRAMID | {"num_attention_heads": [1] * 4}),
    ],
)
def test_feature_maps_are_averaged(tmp_path, kind, settings):
    model = save(tmp_path, kind, settings | {"strides": [2, 2, 2, 1]})
    maps = output_of(model, tmp_path).last_hidden_state
    assert_allclose(embedded(tmp_path), maps.mean(dim=(2, 3)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["Dinov2", "Dinov2WithRegisters"])
@pytest.mark.parametrize("trained_at", [16, 80])
def test_the_dinov2_family_runs_on_onnx_runtime(tmp_path, kind, trained_at):
    settings = VIT | {
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "image_size": trained_at,
    }
    statistics = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}
    model = save(tmp_path, kind, settings, "Bit", crop_size=SQUARE, **statistics)
    embedder = ImageEmbedder(tmp_path).fit(IMAGES)
    assert embedder._network(None).runtime.startswith("onnxruntime")
    expected = output_of(model, tmp_path).pooler_output
    assert_allclose(embedder.transform(IMAGES), expected, atol=1e-4)


def test_a_masked_autoencoder_sees_every_patch(tmp_path):
    model = save(tmp_path, "ViTMAE")
    model.config.mask_ratio = 0.0
    expected = output_of(model, tmp_path).last_hidden_state[:, 0]
    assert_allclose(embedded(tmp_path), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"num_hidden_layers": 2}, "lacks .* weights"),
        ({"intermediate_size": 16}, "lacks .* weights"),
        ({"pretrained_cfg": {"tag": "a1_in1k"}}, "timm"),
        ({"model_type": "mine", "auto_map": {"AutoModel": "a.B"}}, "no code"),
        ({"quantization_config": {"quant_method": "fp8"}}, "quantised"),
        ({"transformers_weights": "adapter_model.bin"}, "only safetensors"),
        ({"transformers_weights": "../other.safetensors"}, "only its own"),
    ],
)
def test_what_cannot_be_run_as_trained_is_refused(tmp_path, changes, cause):
    torch.save(save(tmp_path).state_dict(), tmp_path / "adapter_model.bin")
    edit(tmp_path / "config.json", **changes)
    with pytest.raises(ValueError, match=cause):
        embedded(tmp_path)


def test_an_index_cannot_name_a_pickle(tmp_path):
    weights = save(tmp_path, shard="2KB").state_dict()
    torch.save(weights, tmp_path / "a.bin")
    edit(
        tmp_path / "model.safetensors.index.json",
        weight_map=dict.fromkeys(weights, "a.bin"),
    )
    with pytest.raises(ValueError, match="only safetensors"):
        embedded(tmp_path)


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_no_kernel_is_sought(tmp_path, monkeypatch, key):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("went online"))
    expected = output_of(save(tmp_path), tmp_path).pooler_output
    edit(tmp_path / "config.json", **{key: "someone/attention"})
    assert_allclose(embedded(tmp_path), expected, atol=1e-5)


@pytest.mark.parametrize("file", ["config.json", "preprocessor_config.json"])
def test_edited_settings_are_noticed(tmp_path, file):
    save(tmp_path)
    embedder = ImageEmbedder(tmp_path).fit(IMAGES)
    edit(tmp_path / file)  # only its layout changes
    embedder.transform(IMAGES)
    edit(tmp_path / file, layer_norm_eps=0.1, do_rescale=False)
    with pytest.raises(ValueError, match="not those"):
        embedder.transform(IMAGES)
