"""Estimates of differential entropy from samples."""
