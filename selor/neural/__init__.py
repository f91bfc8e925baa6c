"""The paper's method: a network writes a rule for each row, and another estimates its consequent.

The stages, in order (B.4 and B.5 are sections of the paper's appendix):

1. `backbones/networks/base_model.py` trains the base model, whose backbone embeds a row.
2. `sampling.py` draws frequent rules and counts them on the training rows (B.4).
3. `consequent.py` pretrains the estimator to predict those counts, and freezes it (B.4).
4. `generator.py` trains the generator through the frozen estimator (B.5).

`fitting.py` runs the stages, and `model.py` predicts with the result. In stage 4, `support.py`
enforces a minimum support and `memory.py` caches the estimator's outputs.
"""
