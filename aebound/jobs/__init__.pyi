from .codes import decode_file as decode_file
from .codes import encode_file as encode_file
from .floors import find_floors as find_floors
from .floors import floors_for_entropy as floors_for_entropy
from .train import train_autoencoder as train_autoencoder
