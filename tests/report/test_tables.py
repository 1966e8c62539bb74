import numpy as np

from asset.report.tables import write_csv


def test_times_keep_their_microseconds_on_any_clock(tmp_path):
    times = np.array([0.1 + 0.2, 86_400.000001, 9_999_999.000001, 1_700_000_000.123456])
    write_csv({"time_s": times}, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split()[1:] == [
        "0.3",
        "86400.000001",
        "9999999.000001",
        "1700000000.123456",
    ]
