"""Made-up results, in which time is overhead + n × a cost per item."""

from vecladder.results.model import (
    FORMAT,
    Commit,
    Crossover,
    Environment,
    Estimate,
    Failure,
    History,
    LadderResult,
    MatchResult,
    PeerResult,
    Point,
    Results,
    RungResult,
    Series,
)

SIZES = [10, 100, 1000, 10_000]
COSTS = {
    "python_loops": (1e-6, 1e-5),
    "partial_numpy": (1e-5, 1e-6),
    "full_numpy": (5e-6, 1e-7),
    "numba_jit": (3e-5, 1e-8),
}
HOSTILE = '_<script>alert(1)</script> $\\frac{$ | *a* [b](c) `d` @e &amp; "{{ 7*7 }}" ../日本'


def estimate(value, spread=0.04):
    return Estimate(value, value * (1 - spread), value * (1 + spread))


def ladder(name="kernel", costs=COSTS, sizes=SIZES, reference_until=None):
    reference, (fixed, each) = next(iter(costs.items()))
    rungs = []
    for place, (rung_name, (overhead, per_item)) in enumerate(costs.items()):
        rung = RungResult(rung_name, "Adds.", verdict="agree", exponent=estimate(0.97))
        rung.source = f'def {rung_name}(x):\n    """Adds."""\n    return sum(x) + {place}  # why\n'
        rung.first_call_seconds, rung.first_call = 0.001, "plain"
        for n in sizes:
            compared = reference_until is None or n <= reference_until
            if not (place or compared):
                rung.stopped = f"not run from n={n:,}: too slow"
                break
            seconds = overhead + n * per_item
            against = reference if compared else list(costs)[1]
            point = Point(n, [[seconds]], estimate(seconds), against, error=place * 1e-16)
            point.peak_bytes = 8 * n * (place + 1)
            if not place:
                point.speedup = Estimate(1.0, 1.0, 1.0)
            elif compared:
                ratio = (fixed + n * each) / seconds
                point.speedup = estimate(ratio)
                point.comparison = (
                    "faster"
                    if ratio > 1.05
                    else "slower"
                    if ratio < 0.95
                    else "no clear difference"
                )
            if rung_name == "numba_jit":
                rung.first_call_seconds, rung.first_call = 2.1, "compiled"
                rung.compile_seconds = 2.0
                point.limit_share, point.limit = 0.62, "memory"
                point.calls_to_repay = 2286 if n >= 1000 else None
            rung.points.append(point)
        rungs.append(rung)
    crossovers = [Crossover("numba_jit", "full_numpy", 100, 1000, 280)]
    return LadderResult(
        name,
        "What it computes.\n\n    y = Σ x\n\nWhen to use it.",
        "rows (m)",
        list(sizes),
        rungs,
        checked_sizes=[1, 2, 7, *sizes],
        crossovers=crossovers if costs is COSTS and {100, 1000} <= set(sizes) else [],
    )


def e_step():
    made = ladder("e_step")
    made.rungs[0].published = (1000, 11.688)
    made.rungs[2].published = (1000, 0.012)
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
    ladders = [e_step(), *(ladder(name, sizes=sizes, reference_until=1000) for name in names[1:])]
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
    one_wrong.crossovers = []
    for rung in bare.rungs:
        rung.source, rung.exponent, rung.first_call_seconds = "", None, None
        for point in rung.points:
            point.seconds, point.peak_bytes = Estimate(point.seconds.value), None
            point.speedup = point.speedup and Estimate(point.speedup.value)
    return results(
        ladder("one_size", ten, [1000]),
        ladder("ten_rungs", ten, [1000, 1001, 1024, 123_456_789]),
        ladder(long, {f"{long}{place}": (1e-6, 1e-6 / 3**place) for place in range(3)}),
        failing,
        one_wrong,
        bare,
        LadderResult("broken", problem=f"cannot import {long}"),
        complete=False,
    )


def hostile():
    """Markup in every string that a user's file or repository can supply."""
    made = ladder(HOSTILE, {HOSTILE: (0, 1e-6), "_fast$x$": (0, 1e-7), HOSTILE * 2: (0, 1e-8)})
    made.doc = made.size_label = made.rungs[0].stopped = made.rungs[1].doc = HOSTILE
    made.notes, made.skipped_sizes = [HOSTILE], {3: HOSTILE}
    spoil(made.rungs[2], "error", HOSTILE)
    past = history([HOSTILE])
    past.commits[1].subject = past.series[0].rung = past.series[1].machine = HOSTILE
    matches = [match(HOSTILE, HOSTILE), match(HOSTILE, HOSTILE, 0.5, sweep=True)]
    matches[0].peers[0].name = matches[0].peers[-1].failure = HOSTILE
    run = results(made, LadderResult("..", problem=HOSTILE), matches=matches, history=past)
    run.environment.cpu = run.environment.versions[HOSTILE] = HOSTILE
    return run
