"""Each learner's signature and documentation. `predict` and `update` are the Rust methods.

In the formulas, g is the gradient, D the domain's diameter, G is `lipschitz`, T the rounds, Q the
sum of |g|^2 so far, and P[.] projects. `ufo_fast.bounds` has each bound with its constants.
"""
