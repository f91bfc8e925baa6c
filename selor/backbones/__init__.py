"""Backbones: the models that read a whole row. `interface.py` says what each must do."""
