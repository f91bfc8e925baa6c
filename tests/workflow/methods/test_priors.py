import numpy as np
import pandas as pd
import pytest

from baselines.interface import Split
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.task import Classification
from workflow.lib.methods.interface import FitInputs
from workflow.lib.methods.priors import counts_for


def atoms_under(**prior):
    frame = pd.DataFrame({"pet": ["cat", "dog"] * 2, "age": [1, 1, 1, 1]})
    split = Split(Rows(frame, Schema.infer(frame)), np.array([0, 1] * 2))
    counts = counts_for(FitInputs(Classification([0, 1]), split, 0), {"atoms": {}, "prior": prior})
    return set(map(str, counts.pool.atoms))


def test_an_extra_atom_is_checked_as_the_library_checks_it():
    with pytest.raises(InputError, match=r"no training row has\. Did you mean 'pet == dog'"):
        atoms_under(extra_atoms=["pet == dgo"])
    assert atoms_under(extra_atoms=["age < 2 AND pet != cat"]) >= {"age < 2", "pet != cat"}


def test_only_a_sweep_may_lack_a_banned_name():
    assert atoms_under(ban=["pet == cat", "vegas"], strict=False) == {"pet == dog"}
    with pytest.raises(InputError, match="priors names 'vegas'"):
        atoms_under(ban=["vegas"], strict=True)
