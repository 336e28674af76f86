from mltasks.antenna.data.reader import read_dataset
from mltasks.antenna.data.synthetic import write_dataset


def test_seed_alone_decides_the_dataset_in_either_format(tmp_path):
    def digest(name, seed):
        write_dataset(tmp_path / name, users=2, days=3, seed=seed)
        return read_dataset(tmp_path / name).dataset.digest()

    assert digest("a.csv", 0) == digest("b.xlsx", 0) != digest("c.csv", 1)
