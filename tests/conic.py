"""Best actions and projections by Clarabel, a conic solver that shares nothing with ours."""

import clarabel
import numpy as np
from scipy import sparse

import ufo_fast as uf


class Constraints(list):
    def require(self, cone, matrix, offset):
        """matrix @ variables + offset lies in the cone."""
        self.append((cone, -np.array(matrix), np.broadcast_to(offset, len(matrix))))

    def nonnegative(self, matrix, offset=0.0):
        self.require(clarabel.NonnegativeConeT(len(matrix)), matrix, offset)

    def keep_inside(self, domain, x, sizes=None):
        """`x` picks the point out of the variables, and `sizes` d more, for an L1 ball."""
        d, zero = domain.dim, np.zeros(x.shape[1])
        if isinstance(domain, uf.Ball):
            self.require(
                clarabel.SecondOrderConeT(d + 1), [zero, *x], [domain.radius, *-domain.center]
            )
        elif isinstance(domain, uf.L1Ball):
            for sign in (-1, 1):
                self.nonnegative(sizes - sign * x, sign * domain.center)
            self.nonnegative([-sizes.sum(0)], domain.radius)
        elif isinstance(domain, uf.CustomDomain):  # That of `learners.onto_orthant_of_ball`.
            self.nonnegative(x)
            self.require(clarabel.SecondOrderConeT(d + 1), [zero, *x], [1, *np.zeros(d)])
        elif isinstance(domain, uf.Box | uf.CappedSimplex | uf.Polytope):
            self.nonnegative(x, -domain.lower)
            self.nonnegative(-x, domain.upper)
            if isinstance(domain, uf.CappedSimplex):
                self.require(clarabel.ZeroConeT(1), [x.sum(0)], -domain.total)
            if getattr(domain, "A_ub", None) is not None:
                self.nonnegative(-domain.A_ub @ x, domain.b_ub)
            if getattr(domain, "A_eq", None) is not None:
                self.require(clarabel.ZeroConeT(len(domain.b_eq)), domain.A_eq @ x, -domain.b_eq)
        else:
            self.nonnegative(x)
            self.require(clarabel.ZeroConeT(1), [x.sum(0)], -1.0)

    def minimise(self, P, q, origin=None):
        """Minimise v'Pv/2 + q.v, for v measured from `origin`."""
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.max_step_fraction = 0.7  # Longer steps can stall far from the answer.
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-13
        cones, A, b = zip(*self, strict=True)
        P, A, b = sparse.triu(P, format="csc"), sparse.csc_matrix(np.vstack(A)), np.concatenate(b)
        origin = np.zeros(len(q)) if origin is None else origin
        solver = clarabel.DefaultSolver(P, q, A, b - A @ origin, list(cones), settings)
        return origin + solver.solve().x


def project(domain, z, metric):
    constraints = Constraints()
    constraints.keep_inside(domain, np.eye(domain.dim))
    return constraints.minimise(metric, np.zeros(domain.dim), origin=z)


def solve(losses, domain):
    return domain.project(minimise(losses, domain))


def minimise(losses, domain):
    """Minimise over (x, z, w), where z and w have an entry for each row. Returns x."""
    n, d = len(losses), domain.dim
    x, z, w, sizes = np.split(
        np.eye(d + 2 * n + d * isinstance(domain, uf.L1Ball)), [d, d + n, d + 2 * n]
    )
    P, q = n * losses.l2 * x.T @ x, np.zeros(x.shape[1])
    constraints = Constraints()
    require, nonnegative = constraints.require, constraints.nonnegative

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

    constraints.keep_inside(domain, x, sizes)
    return constraints.minimise(P, q)[:d]
