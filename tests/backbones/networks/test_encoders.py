"""Tiny random models of several families, behind one tokenizer that adds no special tokens."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch

import selor
from baselines.interface import Split
from baselines.recipe import Recipe
from baselines.senn import SennSettings, fit_senn
from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks import embedding
from selor.backbones.networks.base_model import BaseModel, Examples, train_base
from selor.backbones.networks.batch import apply
from selor.backbones.networks.embedding import EmbeddingNetwork, NetworkSettings
from selor.backbones.networks.runtime import save_tensors
from selor.backbones.networks.training import Execution, TrainingSettings
from selor.backbones.tokens import TokenEncoder, load_pretrained
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles
from selor.loading.migrations import MigratedFiles
from selor.rules.task import Classification

transformers = pytest.importorskip("transformers")

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "the", "food", "film", "was", "so", "good", "bad"]
USUAL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
FAMILIES = {
    "roberta": USUAL | {"intermediate_size": 32, "max_position_embeddings": 34},
    "albert": USUAL | {"intermediate_size": 32, "embedding_size": 8},
    "convbert": USUAL | {"intermediate_size": 32, "embedding_size": 16},  # sees its padding
    "xlnet": {"d_model": 16, "n_layer": 1, "n_head": 2, "d_head": 8, "d_inner": 32},
    "gpt2": USUAL | {"bos_token_id": 0, "eos_token_id": 2},
    "t5": {"d_model": 16, "num_layers": 1, "num_heads": 2, "d_kv": 8, "d_ff": 32},
}
BART = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
TEXTS = ["the food was good", "the food was bad", "the film was so good", "the film was so bad"]
FRAME = pd.DataFrame({"text": [*TEXTS * 8, "", "good " * 600]})
ROWS, Y = Rows(FRAME, Schema({"text": "text"})), np.array([1, 0] * 16 + [0, 1])
TASK, STEPS = Classification([0, 1]), TrainingSettings(2, 8, 1e-2)


def tiny(folder, family, config, words=WORDS):
    from tokenizers import Tokenizer, models, pre_tokenizers

    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, **special).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(family, vocab_size=len(WORDS), **config)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def featurised(source, frozen=False):
    featuriser = Featuriser.fit(ROWS, FeatureSettings(max_tokens=40, frozen=frozen), source)
    return featuriser, featuriser.transform(ROWS)


@pytest.fixture(scope="module", params=FAMILIES)
def source(request, tmp_path_factory):
    """A model as the workflow copies it."""
    first = tiny(tmp_path_factory.mktemp("first"), request.param, FAMILIES[request.param])
    copied = tmp_path_factory.mktemp("copied")
    for part in ("AutoTokenizer", "AutoModel"):
        load_pretrained(part, first).save_pretrained(copied)
    return copied


@pytest.mark.parametrize("frozen", [False, True])
def test_a_model_reads_the_whole_text_whatever_the_batch_and_reopens(source, frozen, tmp_path):
    featuriser, features = featurised(source, frozen)
    data = featuriser, TASK, Examples(features, Y), None
    base, _ = train_base(*data, NetworkSettings(16), STEPS, Execution(), source)
    together = apply(base.backbone, features)
    assert np.abs(together[0] - together[1]).max() > 1e-5  # only their last words differ
    for row in (0, 2, 32):
        alone = apply(base.backbone, features.take(np.array([row])))
        np.testing.assert_allclose(alone[0], together[row], atol=1e-5)

    featuriser.save(tmp_path)
    base.save(tmp_path / "base")
    opened = BaseModel.load(tmp_path / "base", Featuriser.load(SavedFiles(tmp_path)))
    assert np.array_equal(opened.predict_exactly(features), base.predict_exactly(features))


def test_senn_trains_on_it(source):
    featuriser, features = featurised(source)
    split = Split(ROWS, Y, features)
    how = Recipe(featuriser, NetworkSettings(), STEPS, Execution(), source)
    senn = fit_senn(TASK, split, None, how, SennSettings())
    assert senn.history[-1]["loss"] < senn.history[0]["loss"]
    reasons = senn.explain(split, np.array([0, 1, 32]))
    assert all(r.rule.covers(FRAME)[row] for r, row in zip(reasons, (0, 1, 32), strict=True))


@pytest.mark.parametrize(("family", "config"), [("gpt2", FAMILIES["gpt2"]), ("bart", BART)])
def test_a_backbone_saved_without_traits_answers_as_it_did(family, config, tmp_path):
    """It kept the whole model, and took the state at the first place."""
    featuriser, features = featurised(tiny(tmp_path, family, config))
    whole = load_pretrained("AutoModel", tmp_path)
    weights = {f"backbone.towers.text.encoder.{k}": v for k, v in whole.state_dict().items()}
    weights |= {"head.weight": torch.ones(2, 16), "head.bias": torch.ones(2)}
    save_tensors(tmp_path / "base", weights, {"task": "classify", "network": {}, "module": None})
    first = features.take(np.array([0]))
    expected = whole(input_ids=torch.tensor(first.tokens.ids).long()[None]).last_hidden_state[:, 0]
    featuriser.save(tmp_path)
    description = MigratedFiles(tmp_path).header("base")
    found = apply(BaseModel.load(tmp_path / "base", featuriser, description).backbone, first)
    np.testing.assert_allclose(found, expected.detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("family", "config", "words", "message"),
    [
        ("vit", USUAL | {"intermediate_size": 32}, WORDS, "Cannot encode texts with.*my-model"),
        ("gpt2", FAMILIES["gpt2"], WORDS[:4], "my-model.*knows no words"),
        ("rwkv", {"hidden_size": 16, "num_hidden_layers": 2}, WORDS, "my-model.*downloads code"),
    ],
)
def test_an_unusable_model_is_refused_by_name(family, config, words, message, tmp_path, request):
    source = tiny(tmp_path / "my-model", family, config, words)
    if family == "rwkv":
        request.getfixturevalue("pretend_gpu")
    with pytest.raises(InputError, match=message):
        EmbeddingNetwork(featurised(source)[0], NetworkSettings(), source)


def test_a_model_that_fails_in_bfloat16_is_refused_only_with_it(tmp_path, pretend_gpu):
    source = tiny(tmp_path / "my-model", "deberta", USUAL | {"intermediate_size": 32})
    assert EmbeddingNetwork(featurised(source)[0], NetworkSettings(), source).size == 16
    with pytest.raises(InputError, match=r"mixed_precision.*my-model"):
        EmbeddingNetwork(featurised(source)[0], NetworkSettings(mixed_precision=True), source)


def test_a_model_that_overflows_in_64_bits_still_predicts(tmp_path):
    config = USUAL | {"intermediate_size": 32, "num_hash_buckets": 64}
    featuriser, features = featurised(tiny(tmp_path, "canine", config))
    base = BaseModel(EmbeddingNetwork(featuriser, NetworkSettings(), tmp_path), TASK.name, 2)
    np.testing.assert_allclose(
        base.predict_exactly(features), base.predict(features), atol=1e-6, equal_nan=False
    )


def test_senn_refuses_a_tokenizer_without_offsets_before_it_trains(tmp_path):
    tiny(tmp_path, "t5", FAMILIES["t5"])
    featuriser, features = featurised(tmp_path)
    tokens = replace(featuriser.tokens, tokenizer=transformers.ByT5Tokenizer())
    config = transformers.AutoConfig.for_model("t5", vocab_size=384, **FAMILIES["t5"])
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "bytes")
    how = replace(featuriser, tokens=tokens), NetworkSettings(), STEPS, Execution()
    with pytest.raises(InputError, match=r"Cannot train SENN on.*bytes"):
        fit_senn(
            TASK, Split(ROWS, Y, features), None, Recipe(*how, tmp_path / "bytes"), SennSettings()
        )


def test_a_text_cannot_pass_for_the_tokenizers_marks(tiny_encoder):
    tokens = TokenEncoder.load(tiny_encoder, 64)
    rows = Rows.to_learn_from(pd.DataFrame({"text": ["good [SEP] bad [CLS] food"]}), ["text"])
    marks = {tokens.tokenizer.cls_token_id, tokens.tokenizer.sep_token_id}
    first, *inner, last = tokens.transform(rows)[0].ids.tolist()
    assert {first, last} == marks and not marks & set(inner)


def test_a_fit_loads_a_frozen_encoder_once(tiny_encoder, monkeypatch):
    loads = Mock(wraps=embedding.load_encoder)
    monkeypatch.setattr(embedding, "load_encoder", loads)
    model = selor.SelorClassifier(backbone=tiny_encoder, fine_tune=False)
    assert model.fit(["good", "bad"] * 10, [1, 0] * 10).predict(["bad"]).tolist() == [0]
    assert loads.call_count == 1
