"""The mixture study in words and numbers."""

import math

import numpy as np

from impls._arrays import Array
from vecladder.report.tables import PrintedTable
from vecladder.study.mixture import figures
from vecladder.study.mixture.data import BinaryData, Labels
from vecladder.study.mixture.em import TOLERANCE, MixtureStudy
from vecladder.study.write_up import Section, WriteUp
from vecladder.units import counted, duration

_MOST_MEANS_ACROSS = 12
_MOST_MEANS_LISTED = 10_000
_SAME_PEAK = 1e-6


def write_up(sample: BinaryData, outcome: MixtureStudy) -> WriteUp:
    best, (N, D) = outcome.best, sample.X.shape
    K = len(best.weights)
    answer = f"With K={K}, the best log-likelihood is {best.log_likelihood:z.4f}."
    sections = [_clusters(sample, outcome), _likelihood(sample, outcome)]
    if sample.labels:
        counts = np.zeros((K, len(sample.labels.names)), dtype=np.int64)
        np.add.at(counts, (outcome.clusters, sample.labels.codes), 1)
        answer += (
            f" {counts.max(axis=1).sum() / N:.1%} of rows have their cluster's commonest label."
        )
        sections.append(_against_labels(sample.labels, outcome, counts))
    warnings = []
    if not best.converged:
        warnings.append(f"The best start had not converged after {best.iterations:,} iterations.")
    if empty := K - len(np.unique(outcome.clusters)):
        warnings.append(f"No row is most likely in {empty} of the {K} clusters: try a smaller K.")
    return WriteUp(
        title="A Bernoulli mixture, fitted by EM",
        subtitle=f"{counted(N, 'row')} of {counted(D, 'pixel' if sample.image_shape else 'column')}"
        f", from {sample.source}.",
        answer=answer,
        warnings=warnings,
        notes=sample.notes,
        sections=sections,
    )


def _clusters(sample: BinaryData, outcome: MixtureStudy) -> Section:
    best, shape = outcome.best, sample.image_shape
    sizes = np.bincount(outcome.clusters, minlength=len(best.weights))
    names = sample.column_names if sample.X.shape[1] <= _MOST_MEANS_ACROSS else []
    table = PrintedTable(
        ["cluster", "weight", "rows", *names],
        [
            [str(k + 1), f"{weight:.4f}", f"{size:,}", *(f"{p:.3f}" for p in mean[: len(names)])]
            for k, (weight, size, mean) in enumerate(
                zip(best.weights, sizes, best.means, strict=True)
            )
        ],
        "A row is counted in the cluster where it is most likely."
        + (" Under each column is its chance of being 1." if names else ""),
    )
    tables = [table] if names or shape else [table, _means(sample, outcome)]
    return Section(
        "The learned means",
        "A cluster's weight is its share of the rows. Its mean is, for each column or pixel, the "
        "chance that it is 1.",
        [figures.mean_images(best, shape) if shape else figures.mean_rows(best, sample)],
        tables,
    )


def _means(sample: BinaryData, outcome: MixtureStudy) -> PrintedTable:
    """A row for each column, where they are too many to stand side by side."""
    K, D = outcome.best.means.shape
    shown = min(D, _MOST_MEANS_LISTED // K)
    return PrintedTable(
        ["column", *(f"cluster {k + 1}" for k in range(K))],
        [
            [name, *(f"{p:.3f}" for p in means)]
            for name, means in zip(sample.column_names[:shown], outcome.best.means.T, strict=False)
        ],
        "The chance that a column is 1 in each cluster."
        + (f" These are the first {shown:,} of {D:,} columns." if shown < D else ""),
    )


def _likelihood(sample: BinaryData, outcome: MixtureStudy) -> Section:
    best, (N, D) = outcome.best, sample.X.shape
    ends = np.array([curve[-1] for curve in outcome.curves])
    at_the_peak = np.isclose(ends, best.log_likelihood, rtol=_SAME_PEAK).sum()
    iterations = sum(len(curve) - 1 for curve in outcome.curves)
    free_parameters = len(best.weights) * (D + 1) - 1
    table = PrintedTable(
        ["the best start", ""],
        [
            ["log-likelihood", f"{best.log_likelihood:z.4f}"],
            ["per row", f"{best.log_likelihood / N:z.4f}"],
            ["BIC", f"{free_parameters * math.log(N) - 2 * best.log_likelihood:z.1f}"],
            ["iterations", f"{best.iterations:,}"],
        ],
        f"EM runs until an iteration gains under {TOLERANCE:g} of the log-likelihood. Between "
        "values of K on the same data, prefer the lower BIC (Bayesian information criterion).",
    )
    return Section(
        "The likelihood",
        f"{at_the_peak} of {counted(len(ends), 'random start')} (seed {outcome.seed}) reached "
        f"the best log-likelihood; the worst ended at {ends.min():z.4f}. Together they took "
        f"{iterations:,} iterations and {duration(outcome.seconds)}.",
        [figures.likelihood_curves(outcome, N)],
        [table],
    )


def _against_labels(labels: Labels, outcome: MixtureStudy, counts: Array) -> Section:
    from sklearn.metrics import adjusted_rand_score

    table = PrintedTable(
        ["cluster \\ label", *labels.names],
        [[str(k + 1), *(f"{count:,}" for count in row)] for k, row in enumerate(counts)],
        "The number of rows in each cluster with each label.",
    )
    return Section(
        "Clusters against labels",
        "EM never sees the labels. The adjusted Rand index of clusters and labels is "
        f"{adjusted_rand_score(labels.codes, outcome.clusters):z.3f}: 1 is a perfect match, and 0 "
        "is chance.",
        [figures.label_shares(counts, labels.names)],
        [table],
    )
