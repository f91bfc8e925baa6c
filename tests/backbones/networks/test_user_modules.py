import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks import user_modules as layers
from selor.backbones.networks.base_model import BaseModel, Examples, train_base
from selor.backbones.networks.embedding import NetworkSettings
from selor.backbones.networks.training import Execution, TrainingSettings
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.task import Classification

Y = np.arange(33) % 2  # batches of 16 leave one row over
FRAME = pd.DataFrame({"x": Y + np.linspace(0, 0.5, 33), "text": np.where(Y, "so good", "so bad")})


def fit(module, columns=("x",)):
    kinds = {"x": "number", "text": "text"}
    rows = Rows(FRAME, Schema({name: kinds[name] for name in columns}))
    featuriser = Featuriser.fit(rows, FeatureSettings())
    examples = Examples(featuriser.transform(rows), Y)
    settings = NetworkSettings(32), TrainingSettings(15, 16, 0.02), Execution()
    task = Classification([0, 1])
    model, _ = train_base(featuriser, task, examples, None, *settings, module=module)
    return model, featuriser, examples.features


@pytest.mark.parametrize(("columns", "size"), [(["x"], 19), (["text"], 19), (["x", "text"], 32)])
def test_a_lazy_module_learns_and_reopens(columns, size, tmp_path):
    module = nn.Sequential(nn.LazyLinear(8), nn.LazyBatchNorm1d(), nn.GELU(), nn.Linear(8, 19))
    before = module[3].weight.clone()
    model, featuriser, features = fit(module, columns)
    assert model.backbone.size == size
    assert (model.predict(features).argmax(axis=1) == Y).all()
    assert module[0].has_uninitialized_params() and module[1].has_uninitialized_params()
    assert torch.equal(module[3].weight, before)
    assert np.array_equal(fit(module, columns)[0].predict(features), model.predict(features))

    model.save(tmp_path / "base.safetensors")
    opened = BaseModel.load(tmp_path / "base.safetensors", featuriser)
    assert np.array_equal(opened.predict(features), model.predict(features))


def test_a_very_narrow_output_is_widened():
    assert fit(nn.LazyLinear(2))[0].backbone.size == 32


def test_every_known_layer_is_rebuilt_with_its_arguments():
    twice = nn.LeakyReLU(0.3)
    module = nn.Sequential(
        *(nn.Linear(5, 24, bias=False), twice, nn.LayerNorm(24, eps=0.1, bias=False), twice),
        nn.Sequential(nn.Unflatten(1, (2, 12)), nn.Conv1d(2, 4, 3, padding="same", dilation=2)),
        *(nn.GroupNorm(2, 4), nn.BatchNorm1d(4, affine=False), nn.PReLU(4), nn.Dropout1d(0.2)),
        *(nn.MaxPool1d(2), nn.AvgPool1d(2, 1), nn.AdaptiveMaxPool1d(4), nn.AdaptiveAvgPool1d(3)),
        *(nn.Flatten(), nn.RMSNorm(12), nn.GLU(), nn.GELU("tanh"), nn.ELU(0.5), nn.CELU(2.0)),
        *(nn.Hardtanh(-0.1, 0.7), nn.Softplus(3.0), nn.Dropout(0.3), nn.AlphaDropout(0.1)),
        *(nn.Identity(), nn.ReLU(), nn.ReLU6(), nn.SELU(), nn.SiLU(), nn.Mish(), nn.Hardswish()),
        *(nn.Softsign(), nn.Tanh(), nn.Sigmoid(), nn.Softmax(1), nn.LogSoftmax(1)),
    ).eval()
    assert {type(part) for part in module.modules()} >= set(layers._LAYERS.values())
    rebuilt = layers.rebuild(json.loads(json.dumps(layers.describe(module)))).eval()
    rebuilt.load_state_dict(module.state_dict())
    inputs = torch.linspace(-2, 2, 15).reshape(3, 5)
    assert torch.equal(rebuilt(inputs), module(inputs))


def test_own_code_trains_but_is_refused_at_saving(tmp_path):
    class Doubled(nn.LazyLinear):
        cls_to_become = None

        def forward(self, inputs):
            return 2 * super().forward(inputs)

    model, *_ = fit(nn.Sequential(Doubled(16)))
    with pytest.raises(InputError, match="Doubled runs code"):
        model.save(tmp_path / "base.safetensors")
    assert not list(tmp_path.iterdir())


def test_only_known_layers_are_rebuilt():
    with pytest.raises(InputError, match="DataParallel"):
        layers.rebuild({"layer": "DataParallel", "arguments": {}})


@pytest.mark.parametrize("module", [nn.Linear(1000, 8), nn.Flatten(0)])
def test_a_module_of_the_wrong_shape_is_told_the_right_one(module):
    with pytest.raises(InputError, match=r"must map a \(rows, \d+\)"):
        fit(module)
