"""The kernels, one ladder file each. Nothing here imports `vecladder`."""
