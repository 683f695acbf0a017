import pytest

from aebound._util.files import atomic_file


def test_a_write_is_whole_or_absent(tmp_path):
    target = tmp_path / "out"
    for text in ("first", "second"):
        with atomic_file(target) as draft:
            draft.write_text(text)
    with pytest.raises(KeyboardInterrupt), atomic_file(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "second"
    assert list(tmp_path.iterdir()) == [target]
