from .codes import decode_file as decode_file
from .codes import encode_file as encode_file
from .floors import find_floors as find_floors
from .floors import floors_for_entropy as floors_for_entropy
from .request import Target as Target
from .request import check_entropy_units as check_entropy_units
from .request import floor_target as floor_target
from .train import train_autoencoder as train_autoencoder
