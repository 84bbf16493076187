"""The diameter in the bounds of learners that reach their domain through a ball around it."""

from ufo_fast.domains import Ball, Box, Domain, Simplex


def reduced_diameter(domain: Domain) -> float:
    """The D in the bounds of UFO, PASS, Maler, MetaGrad and ONS on this domain.

    On a ball, a box or a simplex it is the domain's own. On any other they play in a ball around
    it, and it is that ball's. Their bounds for convex and for exp-concave losses then hold, and
    those that take `strong_convexity` do not.
    """
    if isinstance(domain, Ball | Box | Simplex):
        return domain.diameter
    return 3 * max(domain._radius, (domain.diameter or 1.0) / 2)
