"""Training methods. Each file in this folder is one, under the file's name; `_catalogue.py` has the rule."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
