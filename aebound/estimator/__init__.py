"""`Autoencoder`, and its saved form."""
