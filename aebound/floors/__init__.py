"""Errors that no autoencoder goes below: from samples, from an entropy, and during training."""
