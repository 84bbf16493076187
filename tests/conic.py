"""The best action by Clarabel, a general conic solver that shares nothing with ours."""

import clarabel
import numpy as np
from scipy import sparse

import ufo_fast as uf


def solve(losses, domain):
    return domain.project(minimise(losses, domain))


def minimise(losses, domain):
    """Minimise over (x, z, w), where z and w have an entry for each row. Returns x."""
    n, d = len(losses), domain.dim
    x, z, w, sizes = np.split(
        np.eye(d + 2 * n + d * isinstance(domain, uf.L1Ball)), [d, d + n, d + 2 * n]
    )
    P, q = n * losses.l2 * x.T @ x, np.zeros(x.shape[1])
    constraints = []

    def require(cone, matrix, offset):
        """matrix @ variables + offset lies in the cone."""
        constraints.append((cone, -np.array(matrix), np.broadcast_to(offset, len(matrix))))

    def nonnegative(matrix, offset=0.0):
        require(clarabel.NonnegativeConeT(len(matrix)), matrix, offset)

    zero, exponential = np.zeros_like(q), clarabel.ExponentialConeT()
    match type(losses).__name__:
        case "Linear":
            q = losses.gradients.sum(0) @ x
        case "Quadratic":
            P, q = P + n * x.T @ x, -losses.centers.sum(0) @ x
        case "Squared":
            P = P + 2 * z.T @ z
            require(clarabel.ZeroConeT(n), losses.X @ x - z, -losses.y)
        case "Huber":
            P, q = P + w.T @ w, losses.delta * z.sum(0)
            for sign in (-1, 1):
                nonnegative(z - sign * (losses.X @ x - w), sign * losses.y)
        case "Absolute" | "Quantile":
            q, tau = z.sum(0), getattr(losses, "quantile", None)
            for slope in (-1, 1) if tau is None else (-tau, 1 - tau):
                nonnegative(z - slope * losses.X @ x, slope * losses.y)
        case "Hinge":
            q = z.sum(0)
            nonnegative(z)
            nonnegative(z + losses.y[:, None] * losses.X @ x, -1.0)
        case "Logistic":
            q = z.sum(0)
            for margin, z_t, w_t in zip(losses.y[:, None] * losses.X @ x, z, w, strict=True):
                require(exponential, [-z_t, zero, w_t], [0, 1, 0])
                require(exponential, [-margin - z_t, zero, -w_t], [0, 1, 1])
        case "Poisson":
            q = z.sum(0) - losses.y @ losses.X @ x
            for prediction, z_t in zip(losses.X @ x, z, strict=True):
                require(exponential, [prediction, zero, z_t], [0, 1, 0])
        case "LogWealth":
            q = z.sum(0)
            for wealth, z_t in zip(losses.price_ratios @ x, z, strict=True):
                require(exponential, [-z_t, zero, wealth], [0, 1, 0])

    if isinstance(domain, uf.Ball):
        require(clarabel.SecondOrderConeT(d + 1), [zero, *x], [domain.radius, *-domain.center])
    elif isinstance(domain, uf.L1Ball):
        for sign in (-1, 1):
            nonnegative(sizes - sign * x, sign * domain.center)
        nonnegative([-sizes.sum(0)], domain.radius)
    elif isinstance(domain, uf.CustomDomain):  # That of `learners.onto_orthant_of_ball`.
        nonnegative(x)
        require(clarabel.SecondOrderConeT(d + 1), [zero, *x], [1, *np.zeros(d)])
    elif isinstance(domain, uf.Box | uf.CappedSimplex | uf.Polytope):
        nonnegative(x, -domain.lower)
        nonnegative(-x, domain.upper)
        if isinstance(domain, uf.CappedSimplex):
            require(clarabel.ZeroConeT(1), [x.sum(0)], -domain.total)
        if getattr(domain, "A_ub", None) is not None:
            nonnegative(-domain.A_ub @ x, domain.b_ub)
        if getattr(domain, "A_eq", None) is not None:
            require(clarabel.ZeroConeT(len(domain.b_eq)), domain.A_eq @ x, -domain.b_eq)
    else:
        nonnegative(x)
        require(clarabel.ZeroConeT(1), [x.sum(0)], -1.0)

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_step_fraction = 0.9
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    cones, A, b = zip(*constraints, strict=True)
    P, A = sparse.triu(P, format="csc"), sparse.csc_matrix(np.vstack(A))
    solution = clarabel.DefaultSolver(P, q, A, np.concatenate(b), list(cones), settings).solve()
    return np.array(solution.x[:d])
