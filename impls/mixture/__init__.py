"""A Bernoulli mixture fitted by EM. X is N×D of 0/1, means K×D, weights K."""
