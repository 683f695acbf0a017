import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def shows_data():
    """Whether a picture has colour in it. Axes and labels are grey, so an empty plot has none."""

    def coloured(path):
        with Image.open(path) as picture:
            return np.count_nonzero(np.ptp(np.asarray(picture.convert("RGB")), axis=2) > 50) > 300

    return coloured
