"""Made-up results, in which time is overhead + n × a cost per item."""

import random
from dataclasses import replace

from vecladder.measure.derive import derive
from vecladder.measure.statistics import typical_time
from vecladder.results.model import (
    FORMAT,
    Commit,
    Difference,
    Environment,
    Estimate,
    Failure,
    History,
    LadderResult,
    LineShare,
    MatchResult,
    PeerResult,
    Point,
    Publication,
    Results,
    RungResult,
    Series,
    Source,
    Tolerance,
)

SIZES = [10, 100, 1000, 10_000]
COSTS = {
    "python_loops": (1e-6, 1e-5),
    "partial_numpy": (1e-5, 1e-6),
    "full_numpy": (5e-6, 1e-7),
    "numba_jit": (3e-5, 1e-8),
}
HOSTILE = '_<script>alert(1)</script> $\\frac{$ | *a* [b](c) ```d` @e &amp; "{{ 7*7 }}" ../日本'
PASTEABLE = "(np.array([" + ", ".join(f"{place}.25" for place in range(40)) + "]), x_[0] * 2)"


def estimate(value, spread=0.04):
    return Estimate(value, value * (1 - spread), value * (1 + spread))


def point(n, seconds, against="", scatter=1.01):
    powers = random.Random(f"{n} {seconds}").sample([-1, 1, 0, 1, -1, 0], 6)
    samples = [[seconds * scatter**power for power in powers]]
    return Point(n, samples, replace(typical_time(samples), value=seconds), against)


def ladder(name="kernel", costs=COSTS, sizes=SIZES, until=None, **fields):
    """`until` gives the last size of the rungs that stop early."""
    rungs = []
    for place, (rung_name, (overhead, per_item)) in enumerate(costs.items()):
        rung = RungResult(rung_name, "Adds.", verdict="agree")
        rung.source = f'def {rung_name}(x):\n    """Adds."""\n    return sum(x) + {place}  # why\n'
        rung.first_call_seconds, rung.first_call = 0.001, "plain"
        for n in sizes:
            if n > (until or {}).get(rung_name, n):
                rung.stopped = f"not run from n={n:,}: too slow"
                break
            rung.points.append(made := point(n, overhead + n * per_item, next(iter(costs))))
            made.error, made.peak_bytes = place * 1e-16, 8 * n * (place + 1)
            if rung_name == "numba_jit":
                rung.first_call_seconds, rung.first_call = 2.1, "compiled"
                rung.compile_seconds, rung.compiled_at = 2.0, 1
                made.limit_share, made.limit = 0.62, "memory"
        rungs.append(rung)
    doc = "What it computes.\n\n    y = Σ x\n\nWhen to use it."
    checked = [1, 2, 7, *sizes]
    made = LadderResult(name, doc, "rows (m)", list(sizes), rungs, checked, **fields)
    derive(made)
    return made


def pair(rewrite=(0, 1e-7), **others):
    return ladder(costs={"loop": (0, 1e-6), "rewrite": rewrite}, **others)


def e_step():
    made = ladder("e_step", replaces="A sum over rows")
    made.published_in = Publication("How to be 78 times faster", 2019, "https://example.org/78")
    made.rungs[0].published = (1000, 11.688)
    made.rungs[2].published = (1000, 0.012)
    made.rungs[3].hand_tuned = True
    for rung in made.rungs:
        add_code(rung)
    return made


def add_code(rung, lines=2):
    helper = (
        "def _inner(x):\n" + f"    x = np.maximum(x, 0.5) * weights[k]  # {'why ' * 9}\n" * lines
    )
    rung.code = [
        Source(rung.name, "mine.py", 10, rung.source),
        Source("_inner", "lib.py", 3, helper),
    ]
    rung.line_shares = [LineShare("mine.py", 12, 0.27, 1), LineShare("lib.py", 4, 0.73, 1000)]
    rung.profiled_at = 1000


def differ(rung, kind="ties"):
    rung.differs_on.append(Difference(kind, PASTEABLE, "loop", "0.5", "0.75"))


def grid(name="grid"):
    """`wide` wins at d=50 and loses at d=2, and only it gains from a second thread."""
    return [
        ladder(
            name,
            {"loop": (0, 1e-5), "narrow": (0, 5e-8 * d), "wide": (0, 1e-6 / threads)},
            params={"d": d, "threads": threads},
        )
        for d in (2, 50)
        for threads in (1, 2)
    ]


def single_input():
    made = pair(sizes=[1], single_input=True)
    made.rungs[1].points[0].prepare_seconds = 2e-7
    return made


def spoil(rung, verdict="disagree", text="its result differs"):
    rung.verdict, rung.points, rung.exponent = verdict, [], None
    rung.failure = Failure(
        text, 2, 0, "python_loops", "result[1]", "0.5", "0.0", 0.3, "integer truncation",
        traceback=f"Traceback (most recent call last):\nValueError: {text}" * (verdict == "error"),
        repeat="vecladder check mine.py --sizes 2",
    )  # fmt: skip


def match(kernel="kernel", case="60,000×784, bool", ratio=3.0, sweep=False):
    def peer(name, ratio, target):
        return PeerResult(name, [], estimate(0.01 * ratio), estimate(ratio), target)

    peers = [peer("full_numpy", ratio, 1.0)]
    if not sweep:
        peers = [peer("JAX", ratio, 2.0), peer("NumPy", 9.0, 2.0), peer("Cholesky", 0.8, None)]
        peers.append(PeerResult("StepMix", failure="its result is not ours"))
    met = ratio >= peers[0].target
    return MatchResult(kernel, case, [0.01], estimate(0.01), peers, 1.4, met, sweep)


def history(kernels=("e_step",), length=6):
    """Each of the first four commits adds a rung."""
    commits = [Commit(f"{at + 10:x}" * 20, f"Change {at}", "2026-01-02") for at in range(length)]
    series = []
    for kernel in kernels:
        times = [overhead + 1000 * each for overhead, each in COSTS.values()]
        for place, (rung, seconds) in enumerate(zip(COSTS, times, strict=True)):
            column = [None] * place + [seconds] * (length - place)
            series.append(Series(kernel, rung, 1000, "box", column))
        highest = times + times[-1:] * (length - 4)
        series.append(Series(kernel, "highest", 1000, "box", highest, [1, 2, 3]))
    return History(commits, series)


def results(*ladders, numpy="2.3.0", **fields):
    versions = {"python": "3.12.1", "numpy": numpy}
    environment = Environment("Some CPU", 2, 2, "OpenBLAS", "Linux", versions, 0, 3)
    environment.bytes_per_second, environment.flops_per_second = 2.1e10, 8e10
    return Results(FORMAT, "2026-01-02T10:00:00+00:00", environment, list(ladders), **fields)


def whole_suite():
    names = ["e_step", *(f"kernel_{number}" for number in range(19))]
    sizes = [10**power for power in range(7)]
    ladders = [
        e_step(),
        *(ladder(name, sizes=sizes, until={"python_loops": 1000}) for name in names[1:]),
    ]
    for place, made in enumerate(ladders[1:]):
        made.replaces = f"A loop of kind {place % 5}"
        for rung in made.rungs:
            add_code(rung, lines=20)
        core = "def _core(x):\n" + "    x = fused(x, load(table, 4 * k), 0.5)  # why\n" * 1000
        made.rungs[-1].code.append(Source("_core", "core.py", 1, core))
    matches = [match(name, ratio=ratio) for name in names for ratio in (1.5, 3.0)]
    matches += [
        match(name, f"K={k}", ratio=k / 4, sweep=True) for name in names for k in range(3, 30)
    ]
    return [results(*ladders, history=history(names, 30)), results(matches=matches)]


def awkward():
    """One interrupted run with every shape of ladder that strains a layout."""
    long = "a_very_long_name_for_a_function_that_someone_wrote_in_a_hurry_" * 2
    ten = {f"variant_{place}": (1e-6, 1e-6 / (place + 1)) for place in range(10)}
    failing, one_wrong, bare = ladder("failing"), ladder("one_wrong"), ladder("bare")
    for rung, verdict in zip(
        failing.rungs, ("inconclusive", "error", "disagree", "error"), strict=True
    ):
        spoil(rung, verdict, long)
    spoil(one_wrong.rungs[3])
    differ(one_wrong.rungs[2])
    one_wrong.tolerance = Tolerance(1, 0)
    for rung in bare.rungs:
        rung.source, rung.exponent, rung.first_call_seconds = "", None, None
        for each in rung.points:
            each.samples, each.seconds = [[each.seconds.value]], Estimate(each.seconds.value)
            each.peak_bytes = None
    return results(
        ladder("one_size", ten, [1000]),
        ladder("ten_rungs", ten, [1000, 1001, 1024, 123_456_789]),
        ladder(long, {f"{long}{place}": (1e-6, 1e-6 / 3**place) for place in range(3)}),
        failing,
        one_wrong,
        bare,
        single_input(),
        *grid(),
        LadderResult("broken", problem=f"cannot import {long}"),
        complete=False,
    )


def hostile():
    """Markup in every string that a user's file or repository can supply."""
    made = ladder(HOSTILE, {HOSTILE: (0, 1e-6), "_fast$x$": (0, 1e-7), HOSTILE * 2: (0, 1e-8)})
    made.doc = made.size_label = made.rungs[0].stopped = made.rungs[1].doc = HOSTILE
    made.notes, made.skipped_sizes = [HOSTILE], {3: HOSTILE}
    made.replaces, made.varied, made.params = HOSTILE, [HOSTILE], {HOSTILE: HOSTILE}
    made.published_in = Publication(HOSTILE, url="javascript:alert(1)")
    made.rungs[0].published = (10, 1.0)
    made.rungs[0].code = [Source(HOSTILE, HOSTILE, 1, HOSTILE)] * 2
    made.rungs[1].differs_on = [Difference(*[HOSTILE] * 6)]
    spoil(made.rungs[2], "error", HOSTILE)
    past = history([HOSTILE])
    past.commits[1].subject = past.series[0].rung = past.series[1].machine = HOSTILE
    matches = [match(HOSTILE, HOSTILE), match(HOSTILE, HOSTILE, 0.5, sweep=True)]
    matches[0].peers[0].name = matches[0].peers[-1].failure = HOSTILE
    run = results(made, LadderResult("..", problem=HOSTILE), matches=matches, history=past)
    run.environment.cpu = run.environment.versions[HOSTILE] = HOSTILE
    return run
