from mltasks.antenna.synthetic import write_trace
from mltasks.traces import read_trace


def test_seed_alone_decides_the_trace_in_either_format(tmp_path):
    def digest(name, seed):
        write_trace(tmp_path / name, users=2, days=3, seed=seed)
        return read_trace(tmp_path / name).dataset.digest()

    assert digest("a.csv", 0) == digest("b.xlsx", 0) != digest("c.csv", 1)
