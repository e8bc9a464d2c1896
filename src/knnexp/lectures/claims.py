"""What the lectures state, and whether the results bear it out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from knnexp.basics.text import number, percent, setting
from knnexp.study.checks import FALSE_ALARM
from knnexp.uncertainty.differences import Span, all_of, exceeds, fitted_power


class NotRun(Exception):
    """The results cannot settle the claim."""


@dataclass(frozen=True)
class Evidence:
    """The tables in which a claim looks things up. Missing rows raise `NotRun`."""

    tables: Mapping[str, pd.DataFrame]

    def rows(self, table: str, at_least: int = 1, **values: float) -> pd.DataFrame:
        if table not in self.tables:
            raise NotRun
        rows = self.tables[table]
        for column, value in values.items():
            rows = rows[rows[column] == value]
        if len(rows) < at_least:
            raise NotRun
        return rows


def single(rows: pd.DataFrame) -> pd.Series:
    if len(rows) != 1:
        raise NotRun
    return rows.iloc[0]


def rate(rows: pd.DataFrame, quantity: str) -> Span:
    """The exponent of n, fitted on log axes over at least two powers of ten."""
    if rows["n"].max() < 100 * rows["n"].min():
        raise NotRun
    return fitted_power(rows["n"], [Span.of(row, quantity) for _, row in rows.iterrows()])[0]


# What was computed, in words, and whether the claim holds: None if the intervals leave it open.
Finding = tuple[str, bool | None]
Judge = Callable[[Evidence], Finding]


class Claim(NamedTuple):
    text: str
    stated: str
    # The figure that shows it.
    figure: str
    # Explains a verdict of `differs`. Each {} takes one clause of what was computed.
    reason: str
    judge: Judge

    def why_not(self, computed: str) -> str:
        plainly = f"This run finds otherwise: {computed}."
        return self.reason.format(*computed.split("; ")) or plainly


CLAIMS: dict[str, Claim] = {}


def claim(
    text: str, stated: str, figure: str, reason: str = "", name: str = ""
) -> Callable[[Judge], Judge]:
    def register(judge: Judge) -> Judge:
        CLAIMS[name or judge.__name__] = Claim(text, stated, figure, reason, judge)
        return judge

    return register


@claim("1-NN makes no mistake on its own training set", "0", "choice_of_k")
def train_error_zero(evidence: Evidence) -> Finding:
    worst = evidence.rows("choice_of_k", K=1)["train_error"].max()
    return number(worst), worst == 0


@claim("With η = 0.8 the Bayes error is 0.2", "0.2", "bayes_example")
def bayes_example(evidence: Evidence) -> Finding:
    bayes = evidence.rows("bayes_example")["bayes_error"].iloc[-1]
    return setting(bayes), round(bayes, 9) == 0.2


@claim("The neighbour's distance falls to 0 as n grows", "→ 0", "neighbor_convergence")
def neighbor_converges(evidence: Evidence) -> Finding:
    rows = evidence.rows("neighbor_convergence", d=2, K=1, at_least=2)
    first, last = rows.iloc[0], rows.iloc[-1]
    ends = [f"{number(row['distance'], 2)} at n = {setting(row['n'])}" for row in (first, last)]
    return f"d = 2: {', '.join(ends)}", exceeds(
        Span.of(first, "distance"), Span.of(last, "distance")
    )


def _about_the_limit(holds: bool | None, row: pd.Series) -> bool | None:
    """If the neighbours are still far away, n is too small to contradict such a claim."""
    return holds if holds or row["distance"] < 0.1 else None


@claim("In the limit 1-NN errs at most twice as often as Bayes", "≤ 2R*", "twice_bayes")
def twice_bayes(evidence: Evidence) -> Finding:
    row = evidence.rows("twice_bayes", K=1).query("d == d.min()").iloc[-1]
    error, bound = Span.of(row, "error"), row["twice_bayes_bound"]
    sign, is_under = "≤" if error.value <= bound else ">", exceeds(bound, error)
    text = f"{error} {sign} {number(bound)} at n = {setting(row['n'])}"
    return text, _about_the_limit(is_under, row)


@claim("A large K with K/n → 0 reaches the Bayes error", "→ R*", "large_k")
def large_k(evidence: Evidence) -> Finding:
    rows = evidence.rows("large_k").query("K >= 100 and 100 * K <= n")
    row = single(rows.query("d == d.min()").tail(1))
    excess, bayes = Span.of(row, "excess"), row["bayes_error_exact"]
    text = f"{excess} above R* = {setting(bayes)}, at K = {setting(row['K'])}"
    return text, _about_the_limit(exceeds(0.02 * bayes, excess), row)


@claim("Both a very small and a very large K do harm", "both worse", "choice_of_k")
def choice_of_k(evidence: Evidence) -> Finding:
    rows = evidence.rows("choice_of_k").query("n == n.max() and d == d.min()")
    small, large = single(rows.query("K == 1")), single(rows.query("2 * K >= n").tail(1))
    between = rows[rows["K"].between(small["K"], large["K"], inclusive="neither")]
    best = single(between.nsmallest(1, "error"))
    text = ", ".join(
        f"{number(row['error'])} at K = {setting(row['K'])}" for row in (small, best, large)
    )
    harms = all_of(
        *(exceeds(Span.of(end, "error"), Span.of(best, "error")) for end in (small, large))
    )
    # A grid without a moderate K may just have missed the good ones.
    return text, harms if harms or len(between.query("K >= 5 and 10 * K <= n")) else None


@claim("The 1-NN error is at most 2R* + O(n^(−1/d))", "rate −1/d", "error_vs_dimension")
def finite_sample(evidence: Evidence) -> Finding:
    cells = evidence.rows("error_vs_dimension", K=1)
    if "endless_data" in evidence.tables:
        far = evidence.rows("endless_data", K=1)
        cells = pd.concat([cells, far])
    else:
        far = evidence.rows("neighbor_convergence", K=1)
    cells = cells.query("finite_sample_bound < 1")  # No error can pass a higher bound.
    if cells.empty:
        raise NotRun
    under = [
        exceeds(row["finite_sample_bound"], Span.of(row, "error")) for _, row in cells.iterrows()
    ]
    within = int((cells["error"] <= cells["finite_sample_bound"]).sum())
    rates = {rows["d"].iloc[0]: rate(rows, "distance") for _, rows in far.groupby("d")}
    fitted = ", ".join(f"{number(r.value, 2)} at d = {setting(d)}" for d, r in rates.items())
    text = (
        f"{within} of the {len(cells)} cells with a bound below 1 are under it; from n = "
        f"{setting(far['n'].min())} to {setting(far['n'].max())} the distance falls at the rate "
        f"{fitted}"
    )
    return text, all_of(*under, *(exceeds(-0.8 / d, slope) for d, slope in rates.items()))


@claim(
    "The cube that holds K of n points has an edge near (K/n)^(1/d), which tends to 1",
    "≈ (K/n)^(1/d)",
    "cube_edge",
)
def cube_edge(evidence: Evidence) -> Finding:
    rows = evidence.rows("cube_edge").query("K >= 10 and n >= 100")
    last = single(rows.query("n == n.max() and K == K.min() and d >= 30").tail(1))
    miss = (rows["edge"] - rows["rule_of_thumb"]).abs()
    widest = f"{number(last['edge'])} at d = {setting(last['d'])}"
    text = f"within {number(miss.max(), 2)} of it; {widest}"
    edges = [(Span.of(row, "edge"), row["rule_of_thumb"]) for _, row in rows.iterrows()]
    # Near is within 5%. A cell with a wider interval than that does not count against it.
    near = all_of(*(all_of(exceeds(e, 0.95 * rule), exceeds(1.05 * rule, e)) for e, rule in edges))
    return text, all_of(near is not False, exceeds(Span.of(last, "edge"), 0.5))


def _edge(d: int, stated: str) -> None:
    @claim(
        f"A thousandth of the unit cube in {d} dimensions has edge {stated}",
        stated,
        "cube_edge",
        f"A cube with a volume of 0.001 has the edge 0.001^(1/{d}), and that is {{}}.",
        f"edge_{d}",
    )
    def judge(evidence: Evidence) -> Finding:
        edge = single(evidence.rows("edge_lengths", d=d, fraction=0.001))["edge"]
        return number(edge), f"{edge:.{len(stated) - 2}f}" == stated


_edge(2, "0.03")
_edge(10, "0.5")
_edge(30, "0.75")


@claim(
    "5¹⁰⁰ points are more than the atoms in the universe",
    "> 10⁸⁰",
    "sampling_density",
    "The universe has about 10⁸⁰ atoms, and 5¹⁰⁰ is only {}. The claim is {}.",
)
def atoms(evidence: Evidence) -> Finding:
    rows = evidence.rows("sampling_density")
    row = single(rows.query("d == 100"))
    first = rows.query("points > atoms")["d"].min()
    return f"{number(row['points'], 2)}; true from d = {first}", row["points"] > row["atoms"]


@claim("Distances between random points grow with d", "grow", "pair_distances")
def distances_grow(evidence: Evidence) -> Finding:
    rows = evidence.rows("pair_distances", at_least=2)
    first, last = rows.iloc[0], rows.iloc[-1]
    ends = [f"{number(row['distance'])} at d = {setting(row['d'])}" for row in (first, last)]
    return ", ".join(ends), exceeds(Span.of(last, "distance"), Span.of(first, "distance"))


@claim("Low-dimensional structure lifts the curse", "lifted", "manifold")
def manifold(evidence: Evidence) -> Finding:
    sheet = evidence.rows("manifold", K=1).query("n == n.max()")
    low, high = sheet.iloc[0], single(sheet.query("d >= 10").tail(1))
    full = single(evidence.rows("full_dimension", d=high["d"], n=high["n"], K=1))
    text = (
        f"error at d = {setting(high['d'])}: {number(high['error'])} on the sheet, "
        f"{number(full['error'])} in the full cube"
    )
    at_low, at_high, in_cube = (Span.of(row, "error") for row in (low, high, full))
    return text, all_of(exceeds(in_cube, at_high), exceeds(at_low.times(1.1), at_high))


@claim("Faces of 64 × 64 pixels lie in about 100 dimensions", "about 100", "faces")
def faces(evidence: Evidence) -> Finding:
    kept = single(evidence.rows("faces/spectrum", component=100))["kept"]
    return f"100 components keep {percent(kept)} of the variance", kept > 0.9


@claim("EPE = variance + bias²", "equal", "epe_decomposition")
def decomposition(evidence: Evidence) -> Finding:
    rows = evidence.rows("epe_decomposition")
    # The estimates add up by construction, so the measured EPE is held against the exact parts.
    parts = rows["variance_exact"] + rows["bias2_exact"]
    miss = percent((rows["epe"] / parts - 1).abs().max(), 2)
    text = f"the measured EPE is within {miss} of the exact sum in {len(rows)} cells"
    return text, bool((rows["epe_chance"] * len(rows) >= FALSE_ALARM).all())


@claim("At d = 10 and n = 100, over 90% of neighbours lie beyond 0.5", "> 90%", "nn_distance")
def beyond_half(evidence: Evidence) -> Finding:
    row = single(evidence.rows("nn_distance", d=10, n=100, K=1))
    beyond = Span.of(row, "beyond")
    text = f"a share of {beyond}; exactly {beyond.beside(row['beyond_exact'])}"
    return text, exceeds(beyond, 0.9)


@claim("At d = 10 and n = 100, bias² is close to 1", "≈ 1", "epe_decomposition")
def bias_near_one(evidence: Evidence) -> Finding:
    row = single(evidence.rows("epe_decomposition", d=10, n=100, K=1))
    bias2 = Span.of(row, "bias2")
    return f"{bias2}; exactly {bias2.beside(row['bias2_exact'])}", exceeds(bias2, 0.95)


@claim("The variance stays small for every d", "small", "epe_decomposition")
def variance_small(evidence: Evidence) -> Finding:
    rows = evidence.rows("epe_decomposition", n=100, K=1, at_least=2)
    row = rows.iloc[rows["variance"].argmax()]
    variance = Span.of(row, "variance")
    exact = variance.beside(row["variance_exact"])
    text = f"at most {variance} at d = {setting(row['d'])}; exactly {exact}"
    return text, exceeds(0.1, variance)  # A tenth of the largest possible EPE.


def judge_claims(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each claim. One that these tables cannot settle is `not run`."""
    rows = []
    for name, (text, stated, *_, judge) in CLAIMS.items():
        try:
            computed, holds = judge(Evidence(tables))
        except NotRun:
            computed, holds = "", None
        verdict = "not run" if holds is None else "holds" if holds else "differs"
        rows.append((name, text, stated, computed, verdict))
    return pd.DataFrame(rows, columns=["id", "claim", "stated", "computed", "verdict"])
