import pytest

from rackwright.base.files import creating


def test_a_new_file_that_fails_is_removed_and_one_that_exists_is_kept(tmp_path):
    path = tmp_path / "new"
    with pytest.raises(OSError, match="full"), creating(path, 0o600):
        raise OSError("full")
    with creating(path, 0o600) as file:
        file.write(b"whole")
    with pytest.raises(FileExistsError), creating(path, 0o600):
        pass
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"whole", 0o600)
