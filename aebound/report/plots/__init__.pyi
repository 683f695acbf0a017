from .figures import png_bytes as png_bytes
from .floors import plot_floors as plot_floors
from .scores import plot_scores as plot_scores
from .size import plot_sizes as plot_sizes
from .training import plot_training as plot_training
