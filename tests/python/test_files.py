import numpy as np
import pytest

import lanefuse as lf
from checks import assert_same


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text('name;x;y\r\n"a";1,5;2\r\nb;;4\r\nc;5;6\r\n', encoding="utf-16")
    return path


def test_numpy_reads_what_is_saved_and_the_reverse(device, tmp_path):
    host = np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3))
    np.save(tmp_path / "a.npy", host)
    x = lf.load(tmp_path / "a.npy", device=device)
    assert x.device == device
    lf.save(str(tmp_path / "b.npy"), x.T)
    assert_same(np.load(tmp_path / "b.npy"), host.T, "i2")

    np.savez_compressed(tmp_path / "c.npz", first=host, second=np.float32(2))
    arrays = lf.load_npz(tmp_path / "c.npz", device)
    assert list(lf.load_npz(tmp_path / "c.npz", names=["second"])) == ["second"]
    lf.save_npz(tmp_path / "d.npz", arrays | {"third": [True]}, compressed=True)
    with np.load(tmp_path / "d.npz") as stored:
        assert {name: part.tolist() for name, part in stored.items()} == {
            "first": host.tolist(),
            "second": 2,
            "third": [True],
        }


def test_a_table_is_read_by_column_and_row(table):
    assert lf.column_names(table) == ["name", "x", "y"]
    assert_same(lf.load(table, columns=["y", 1]), [[2, 1.5], [4, np.nan], [6, 5]])
    assert_same(lf.load(table, columns="y", dtype="int8", rows=2), [[2], [4]], "int8")
    for rows in (slice(1, None), range(1, 3), (1, 3)):
        assert_same(lf.load(table, columns=[-1], rows=rows), [[4.0], [6.0]])


def test_a_message_names_the_cause_and_pythons_keywords(table):
    with pytest.raises(ValueError, match=r"line 2.*'name'.*columns=") as caught:
        lf.load(table)
    assert isinstance(caught.value, lf.IoError)
    with pytest.raises(ValueError, match="no column is selected"):
        lf.load(table, columns=[])


def test_a_selection_that_would_be_misread_is_refused(table):
    with pytest.raises(TypeError, match="name or position, not bool"):
        lf.load(table, columns=[True, True])
    for rows in (range(2, -1, -1), range(-2, 0)):
        with pytest.raises(ValueError, match="pass a slice"):
            lf.load(table, columns="y", rows=rows)


def test_a_table_is_saved_with_its_header(tmp_path):
    lf.save(tmp_path / "t.tsv", [[1, 2]], header=["a", "b"])
    assert (tmp_path / "t.tsv").read_text() == "a\tb\n1\t2\n"


def test_names_in_older_encodings_become_strings(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("Größe;€\n1;2\n", encoding="cp1252")
    assert lf.column_names(table) == ["Größe", "€"]
    assert_same(lf.load(table, columns=["Größe"]), [[1.0]])
    assert_same(lf.load(table, columns="€".encode().decode("ascii", "surrogateescape")), [[2.0]])

    archive = tmp_path / "arrays.npz"
    np.savez(archive, Groesse=[1.0])
    archive.write_bytes(archive.read_bytes().replace(b"Groesse", "Größe_ä".encode("cp437")))
    with np.load(archive) as stored:
        assert lf.array_names(archive) == stored.files == ["Größe_ä"]
    assert_same(lf.load_npz(archive, names=["Größe_ä"])["Größe_ä"], [1.0])
