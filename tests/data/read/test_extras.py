import subprocess
import sys

WITHOUT_H5PY = """
import sys
sys.modules["h5py"] = None
import numpy, scipy.io
from aebound import InputError, read_data
from aebound.data import write_table

rows = numpy.random.default_rng(0).random((30, 3))
scipy.io.savemat("old.mat", {"X": rows})
assert (read_data("old.mat").values == rows).all()
open("rows.h5", "wb").write(b"\\x89HDF\\r\\n\\x1a\\n" + bytes(100))
for attempt in (lambda: read_data("rows.h5"), lambda: write_table("out.h5", rows)):
    try:
        attempt()
    except InputError as error:
        print(error)
"""


def test_without_h5py_only_hdf5_is_refused_and_with_the_install_command(tmp_path):
    done = subprocess.run([sys.executable, "-c", WITHOUT_H5PY], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.count("pip install '.[hdf5]'") == 2, done.stderr
