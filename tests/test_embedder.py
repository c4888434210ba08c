import pickle
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.datasets import load_sample_image
from sklearn.pipeline import make_pipeline

from sklearn_catlr import GDLogisticRegression, ImageEmbedder
from sklearn_catlr._embedder import network as _network
from sklearn_catlr.io import load_model, save_model

needs_extra = pytest.mark.skipif(
    not (find_spec("transformers") and find_spec("torch")),
    reason="the embed extra is not installed",
)
MODEL = "facebook/dinov2-small"
PHOTO = load_sample_image("flower.jpg")


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[embed\]"'):
        ImageEmbedder().fit([PHOTO])


@needs_extra
def test_features_equal_those_of_transformers_itself(tmp_path):
    from transformers import AutoImageProcessor, AutoModel

    size = {"height": 224, "width": 224}
    processor = AutoImageProcessor.from_pretrained(
        MODEL, size=size, do_center_crop=False
    )
    output = AutoModel.from_pretrained(MODEL)(**processor([PHOTO], return_tensors="pt"))
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    forms = [PHOTO, PHOTO / 255, tmp_path / "a.png", Image.fromarray(PHOTO)]
    features = ImageEmbedder(size=224, batch_size=3).fit_transform(forms)
    assert_allclose(
        features, output.pooler_output.detach().numpy().repeat(4, 0), atol=1e-3
    )


@needs_extra
def test_clones_and_pickles_share_one_network():
    embedder = ImageEmbedder().fit([PHOTO])
    loads, pickled = _network.load_network.cache_info().misses, pickle.dumps(embedder)
    assert len(pickled) < 1000
    copied = pickle.loads(pickled).transform([PHOTO])
    assert_array_equal(copied, clone(embedder).fit_transform([PHOTO]))
    assert _network.load_network.cache_info().misses == loads
    assert len(embedder.get_feature_names_out()) == copied.shape[1] == 384
    with pytest.raises(ValueError, match="must be"):
        embedder.transform(np.zeros((2, 300), np.uint8))


@needs_extra
def test_it_recognises_cats_before_and_after_saving(cats, tmp_path):
    train, test = cats
    pipe = make_pipeline(ImageEmbedder(), GDLogisticRegression()).fit(
        train.images, train.labels
    )
    save_model(tmp_path / "a.h5", pipe)
    loaded, predicted = load_model(tmp_path / "a.h5"), pipe.predict(test.images)
    assert np.mean(predicted == test.labels) >= 0.96
    assert_array_equal(loaded.predict(test.images), predicted)
    assert (loaded[0].model, len(loaded[0].revision_)) == (MODEL, 40)


@needs_extra
def test_the_command_recognises_cats_and_embeds_each_once(
    catlr, real_data, tmp_path, monkeypatch
):
    embed, counts = _network.Network.__call__, []
    monkeypatch.setattr(
        _network.Network,
        "__call__",
        lambda n, x, *own: counts.append(len(x)) or embed(n, x, *own),
    )
    train, test = (real_data / f"{split}_catvnoncat.h5" for split in ("train", "test"))
    outputs = ("-o", tmp_path / "a.h5", "--report", tmp_path / "a.png")
    status, out, _ = catlr(
        "train", train, "--test", test, "--features", "embedding", *outputs
    )
    assert status == 0
    assert any(f" {right}/50" in out for right in (48, 49, 50))
    assert sum(counts) == 209 + 50 + 1  # and one blank, to count the features


@needs_extra
def test_a_local_model_is_pinned_and_must_be_safetensors(tmp_path):
    import transformers

    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"size": 32, "do_normalize": false}'
    )
    embedder = ImageEmbedder(tmp_path).fit([PHOTO])
    features = embedder.transform([PHOTO])
    assert (embedder.size_, features.shape) == ((32, 32), (1, 8))
    # This checkpoint has no pooler, and one made up at random would differ each load.
    reloaded = _network.load_network.__wrapped__(
        str(tmp_path), embedder.revision_, None
    )
    assert_allclose(
        reloaded(np.array(Image.fromarray(PHOTO).resize((32, 32)))[None]), features
    )

    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="not those"):
        embedder.transform([PHOTO])
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(ValueError, match="safetensors"):
        embedder.fit([PHOTO])
