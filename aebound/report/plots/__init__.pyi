from .figures import png_bytes as png_bytes
from .floors import plot_floors as plot_floors
from .size import plot_sizes as plot_sizes
from .training import plot_training as plot_training
