"""Steps for the tests of workers, which must be able to import them."""

from vecladder.measure.threads import several_numba_threads


def call(bench, name):
    with bench.attributing_errors():
        bench.announce(name)
        return bench.ladder.rungs[name].call(None)


def call_as_the_check_does(bench, name):
    with several_numba_threads():
        return call(bench, name)
