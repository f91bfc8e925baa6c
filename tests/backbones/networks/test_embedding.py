import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer

from selor.backbones.features import Features, FeatureSettings, Featuriser
from selor.backbones.networks.base_model import Examples
from selor.backbones.networks.batch import Batch, apply
from selor.backbones.networks.embedding import EmbeddingNetwork, NetworkSettings
from selor.backbones.networks.training import Execution, TrainingSettings, train
from selor.base.saving import save_model
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles
from selor.loading.load import load_model


def texts(**columns):
    return Rows(pd.DataFrame(columns), Schema(dict.fromkeys(columns, "text")))


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("maximum", [[0.25], [2]]),
        ("standard", [[-0.6124], [3.6742]]),
        ("piecewise", [[0.5, 0], [1, 1]]),
    ],
)
def test_numbers_are_scaled_by_the_training_rows(scaling, expected):
    schema = Schema({"x0": "number"})
    featuriser = Featuriser.fit(Rows([[0], [2], [4]], schema), FeatureSettings(scaling))
    features = featuriser.transform(Rows([[1], [8]], schema))
    np.testing.assert_allclose(features.table, expected, atol=1e-4)


def test_an_unseen_category_is_neither_known_nor_missing():
    schema = Schema({"x0": "category"})
    featuriser = Featuriser.fit(Rows([["a"], ["a"], ["b"], [None]], schema), FeatureSettings())
    features = featuriser.transform(Rows([["b"], ["new"], [None]], schema))
    assert features.table.tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 1]]


def test_term_weights_are_scikit_learns(reviews):
    rows = texts(text=reviews[0]["text"])
    encoder = Featuriser.fit(rows, FeatureSettings(terms=30)).terms
    terms = [" ".join(words) for _, words in encoder.terms]
    reference = TfidfVectorizer(vocabulary=terms, ngram_range=(1, 2), sublinear_tf=True)
    expected = reference.fit_transform(reviews[0]["text"]).toarray()
    assert len(terms) == 30 and any(" " in term for term in terms)
    np.testing.assert_allclose(encoder.transform(rows).toarray(), expected, atol=1e-6)


def test_the_bag_is_the_same_when_its_weights_need_gradients():
    rows = texts(text=["good good film", "", "bad film"])
    featuriser = Featuriser.fit(rows, FeatureSettings())
    backbone = EmbeddingNetwork(featuriser, NetworkSettings())
    batch = Batch.of(featuriser.transform(rows), torch.device("cpu"))
    tracked = replace(batch, weights=batch.weights.clone().requires_grad_())
    torch.testing.assert_close(backbone(tracked), backbone(batch))


def test_title_and_body_are_two_segments_within_the_encoders_limit(tiny_encoder, tmp_path):
    rows = texts(title=["good", "good", None], text=["bad film", "bad " * 2000, None])
    featuriser = Featuriser.fit(rows, FeatureSettings(max_tokens=9999), tiny_encoder)
    featuriser.transform(rows).save(tmp_path / "features")
    features = Features.load(tmp_path / "features")
    decoded = featuriser.tokens.tokenizer.decode(features.tokens.ids[:9].tolist())
    assert decoded == "[CLS] good [SEP] bad film [SEP] [CLS] good [SEP]"
    assert features.segments[:6].tolist() == [0, 0, 0, 1, 1, 1]
    assert features.tokens.lengths[:2].tolist() == [6, 512]

    backbone = EmbeddingNetwork(featuriser, NetworkSettings(), tiny_encoder)
    alone = [apply(backbone, features.take(np.array([row])))[0] for row in range(3)]
    np.testing.assert_allclose(apply(backbone, features), alone, atol=1e-5)


@pytest.mark.parametrize("frozen", [False, True])
def test_an_encoder_learns_and_reopens_without_its_source(
    fit, reviews, tiny_encoder, frozen, tmp_path
):
    frame, y = reviews
    frame = frame.assign(title="news")
    source = shutil.copytree(tiny_encoder, tmp_path / "private-folder")
    rate = 3e-3 if frozen else 1e-2
    fitted = fit(frame, y, encoder=source, frozen=frozen, epochs=10, learning_rate=rate)
    explanations = fitted.model.explain(frame)
    assert (explanations.to_frame()["prediction"] == y).mean() > 0.85

    chooser = fitted.model.chooser
    start = EmbeddingNetwork(chooser.featuriser, NetworkSettings(16), source).state_dict()
    end = chooser.generator.backbone.state_dict()
    assert all(torch.equal(start[key], end[key]) for key in end if "encoder" in key) == frozen
    uncached = chooser.featuriser.transform(Rows(frame, fitted.model.counts.schema))
    cached = fitted.base.predict(fitted.examples.features)
    np.testing.assert_allclose(fitted.base.predict(uncached), cached, atol=1e-5)

    save_model(fitted.model, tmp_path / "model", {})
    shutil.rmtree(source)
    opened = load_model(tmp_path / "model")
    assert list(opened.explain(frame)) == list(explanations)
    save_model(opened, tmp_path / "again", {})
    for path in tmp_path.rglob("*.*"):
        assert tmp_path.name.encode() not in path.read_bytes(), path


@pytest.mark.parametrize("module", [None, torch.nn.LazyLinear(40)])
def test_cells_and_texts_both_reach_the_embedding(tiny_encoder, module):
    frame = pd.DataFrame({"text": ["good", "bad", "good"], "stars": [1, 1, 5]})
    rows = Rows(frame, Schema.infer(frame, "text"))
    featuriser = Featuriser.fit(rows, FeatureSettings(), tiny_encoder)
    backbone = EmbeddingNetwork(featuriser, NetworkSettings(), tiny_encoder, module)
    first, *others = apply(backbone, featuriser.transform(rows))
    assert len(first) == 16 and all(np.abs(first - other).max() > 1e-4 for other in others)


def test_unusable_encoders_are_refused(tiny_encoder, tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        Featuriser.fit(texts(text=["good"]), FeatureSettings(), tmp_path)
    with pytest.raises(InputError, match=r"no column is text.*text_columns"):
        Featuriser.fit(Rows([[1]], Schema({"x0": "number"})), FeatureSettings(), tiny_encoder)


def test_segments_can_be_left_out(tiny_encoder, tmp_path):
    rows = texts(title=["good"], text=["bad film"])
    Featuriser.fit(rows, FeatureSettings(segments=False), tiny_encoder).save(tmp_path)
    assert Featuriser.load(SavedFiles(tmp_path)).transform(rows).segments.tolist() == [0] * 6


@pytest.mark.parametrize("grouped", [False, True])
def test_batches_are_grouped_by_length_or_plainly_shuffled(grouped, tiny_encoder):
    rows = texts(text=["good", "good " * 9] * 32)
    features = Featuriser.fit(rows, FeatureSettings(), tiny_encoder).transform(rows)
    module, seen = torch.nn.Linear(1, 1), []

    def loss(_, taken):
        seen.append(taken)
        return module.bias.sum()

    settings = TrainingSettings(1, 16, group_by_length=grouped)
    train("rows", module, loss, Examples(features, np.zeros(64)), None, settings, Execution())
    assert sorted(np.concatenate(seen)) == list(range(64))
    assert [len(set(taken % 2)) for taken in seen] == [1 if grouped else 2] * 4
