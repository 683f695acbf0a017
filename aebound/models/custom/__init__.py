"""A user's own Flax encoder and decoder, as a network like ours."""
