"""A trained model: its file, its rows, its corrections, and labelling with it."""

from .model import Model, bundled_model, bundled_version, load_model

__all__ = ["Model", "bundled_model", "bundled_version", "load_model"]
