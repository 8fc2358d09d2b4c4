"""Figures as the command line writes them."""

import pytest

from joiner_cli.output import figure, rounded, show_table, show_tsv


@pytest.mark.parametrize(
    ("value", "shown", "in_table"),
    [
        (0.84321, "0.843", "0.8432"),
        (0.001, "0.001", "0.001"),
        (0.000432, "4.3e-04", "0.00043"),
        (3.21e-9, "3.2e-09", "3.2e-09"),
        (-3.21e-9, "-3.2e-09", "-3.2e-09"),
        (0.0, "0.000", "0.0"),
    ],
)
def test_only_zero_is_written_as_zero(capsys, value, shown, in_table):
    show_table([""], [[value]])
    show_tsv(["probability"], [[rounded(value)]])
    assert capsys.readouterr().out.split() == [shown, "probability", in_table]
    assert figure(value) == shown
