"""The units that errors are measured in."""
