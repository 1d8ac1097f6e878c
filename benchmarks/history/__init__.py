"""The history of the kernels and the regression gate, both on asv."""
