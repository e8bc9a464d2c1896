"""The report's view of the grid."""

import pytest
from conftest import LABEL


def test_the_sliders_show_the_tables_numbers(visit, lectures):
    page = visit(lectures)

    def shown(label):
        return float(page.inner_text("#panels").split(f"{label}: ")[1].split()[0])

    for d_step, d in ((0, 1), (3, 8)):
        for axis, step in (("d", d_step), ("n", 0), ("K", 0)):
            page.fill(f"input[name={axis}]", str(step))
        cell = f"d == {d} and n == 100 and K == 1"
        error, epe = (
            lectures.table(name).query(cell).iloc[0]
            for name in ("error_vs_dimension", "bias_variance_vs_k")
        )
        assert shown("K-NN") == pytest.approx(error.error, abs=error.error_se / 2)
        assert shown("Variance") == pytest.approx(epe.variance, abs=epe.variance_se / 2)
    page.select_option("#view", label=LABEL)
    page.fill("input[name=K]", "1")
    assert "This cell was not run" in page.inner_text("#panels")
