"""Each published learner's bound, and AutoErfi's, on regret, with explicit constants.

A function is named after its learner, in lower case or as the class is spelt, and takes the
learner's own settings along with these keywords:

====================  =========================================================================
`diameter`            D, the domain's Euclidean diameter, or else `reduced_diameter`
`lipschitz`           G, a bound on every gradient's length
`rounds`              n, the rounds played; for an ensemble, at most and by default `horizon`
`squared_gradients`   Q, the sum of |g|^2; by default its worst case, G^2 n
`best_loss`           L*, the best fixed action's total loss; it needs `smoothness`
`smoothness`          h, a Lipschitz constant of every loss's gradient
`strong_convexity`    lambda, if every loss is lambda-strongly convex
`exp_concavity`       alpha, if every loss is alpha-exp-concave
`radius`              the comparator's distance from the first action, where there is no domain
====================  =========================================================================

A bound in L* is the bound in Q, with Q <= 4h (L* + regret) solved for the regret. That needs
losses that are nonnegative outside the domain too: squared and logistic loss are, and linear loss
on a simplex is not. Every bound assumes that each gradient was taken at the current action and
that none was clipped.
"""

from ufo_fast.bounds._ensembles import maler, metagrad, pass_, ufo
from ufo_fast.bounds._reduction import reduced_diameter
from ufo_fast.bounds._single import aogd, ogd, ons, s2ogd, sogd
from ufo_fast.bounds._unconstrained import auto_erfi, erfi_potential, exp_potential, kt

UFO, PASS, Maler, MetaGrad = ufo, pass_, maler, metagrad
OGD, SOGD, S2OGD, ONS, AOGD = ogd, sogd, s2ogd, ons, aogd
AutoErfi, ErfiPotential, ExpPotential, KT = auto_erfi, erfi_potential, exp_potential, kt

__all__ = [
    "AOGD",
    "KT",
    "OGD",
    "ONS",
    "PASS",
    "S2OGD",
    "SOGD",
    "UFO",
    "AutoErfi",
    "ErfiPotential",
    "ExpPotential",
    "Maler",
    "MetaGrad",
    "aogd",
    "auto_erfi",
    "erfi_potential",
    "exp_potential",
    "kt",
    "maler",
    "metagrad",
    "ogd",
    "ons",
    "pass_",
    "reduced_diameter",
    "s2ogd",
    "sogd",
    "ufo",
]
