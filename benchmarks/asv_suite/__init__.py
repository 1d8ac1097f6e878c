"""What asv imports, from the working tree, into an environment that holds one commit's wheel.

Here `impls` is that commit's, and the checkout is never on `sys.path`.
"""
