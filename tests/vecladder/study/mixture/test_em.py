import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import bernoulli

from vecladder.errors import UsageError
from vecladder.study.mixture import em
from vecladder.study.mixture.data import BinaryData, load

MEANS = np.kron(np.eye(3), np.ones(10)) * 0.8 + 0.1
TRUTH = np.repeat([0, 1, 2], [150, 100, 50])
PLANTED = BinaryData(
    "test", np.random.default_rng(0).random((300, 30)) < MEANS[TRUTH], [], None, None, []
)


@pytest.mark.parametrize(("K", "published"), [(2, -317.2568), (3, -293.705), (4, -289.2858)])
def test_carcinoma_reaches_the_published_likelihoods(shared, K, published):
    sample = load([shared / "data" / "latent-class" / "carcinoma.csv"])
    assert round(em.run(sample, K, None, 0).best.log_likelihood, 4) == published


def test_planted_clusters_are_found_largest_first(monkeypatch):
    monkeypatch.setattr(em, "_RESPONSIBILITIES_PER_BLOCK", 200)
    outcome = em.run(PLANTED, None, 5, 0)
    assert (outcome.clusters == TRUTH).all()
    np.testing.assert_allclose(outcome.best.means, MEANS, atol=0.15)


def test_the_likelihood_is_that_of_the_parameters_and_the_best_of_all_starts():
    outcome = em.run(PLANTED, 5, 4, 0)
    best = outcome.best
    scores = bernoulli.logpmf(PLANTED.X[:, None], best.means).sum(axis=2) + np.log(best.weights)
    assert best.log_likelihood == pytest.approx(logsumexp(scores, axis=1).sum(), rel=1e-12)
    assert best.log_likelihood == max(curve[-1] for curve in outcome.curves)
    assert best.converged
    assert len(outcome.curves) == 4


def test_the_seed_decides_the_starts():
    first, again, other = (em.run(PLANTED, 3, 2, seed).curves for seed in (1, 1, 2))
    assert first[0].tolist() == again[0].tolist()
    assert len({first[0][0], first[1][0], other[0][0]}) == 3


def test_a_fit_that_runs_out_of_iterations_says_so(monkeypatch):
    monkeypatch.setattr(em, "_ITERATION_LIMIT", (10, 10, 0))
    assert not em.run(PLANTED, 8, 1, 0).best.converged


def test_more_clusters_than_rows_are_refused():
    with pytest.raises(UsageError, match="301 clusters need at least as many rows, not 300"):
        em.run(PLANTED, 301, 1, 0)
