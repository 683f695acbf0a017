"""What the commands other than `size` do, and what all of them share. Each job returns a report."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
