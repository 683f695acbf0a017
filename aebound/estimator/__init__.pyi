from .autoencoder import Autoencoder as Autoencoder
from .autoencoder import load as load
from .autoencoder import restored as restored
from .fitted import Saved as Saved
from .storage import remove_model as remove_model
from .storage import write_models as write_models
