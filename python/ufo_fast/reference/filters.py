"""One output of a linear model: eight Kalman filters, their offsets and their mixture."""

import math

import numpy as np

from ufo_fast.reference.column import REACH, ROUNDING
from ufo_fast.reference.diagonal import Diagonal
from ufo_fast.reference.mixing import History, Mixer
from ufo_fast.reference.projections import Array
from ufo_fast.reference.records import BLOCK_ROWS, ERROR_ROWS, FENCE, MEMORY_ROWS

FILTERS = 8
# Each filter's prior on a coefficient, its drift, and its intercept's drift.
FOR_NUMBERS = np.array(
    [
        [0.1, 0.4, 4.0, 1000.0, 3.0, 10.0, 10.0, 1e4],
        [0.0, 0.0, 0.0, 1e-6, 1e-3, 0.03, 1.0, 0.03],
        [0.0, 0.0, 0.0, 1e-8, 1e-4, 0.01, 1.0, 30.0],
    ]
)
FOR_LABELS = np.array(
    [
        [0.3, 3.0, 20.0, 200.0, 6.0, 10.0, 1.5, 10.0],
        [0.0, 0.0, 0.0, 1e-5, 1e-3, 0.01, 1e-3, 10.0],
        [0.0, 0.0, 0.0, 1e-7, 1e-4, 0.0015, 0.1, 0.3],
    ]
)
WIDEST = 1e8
MOST_DOUBT = 100.0
DAMPING = 0.08
TERM_DAMPING = 3.0
TIE = 1e-12
RESIDUAL_ROWS = 300
ERROR_GROWTH = 4.0
TAIL_EVENTS = 20
COVERAGE_RATE = 0.5
LARGEST_OFFSETS = np.array([0.35, 0.35, 0.35, 0.35, 0.35, 2.0, 2.0, 2.0])

# The rows of a line: the offset, the residual that it came from, and the coefficients.
OFFSET, RESIDUAL, W = 0, 1, 2


def sigmoid(logit: Array) -> Array:
    return np.exp(-np.logaddexp(0, -logit))


class Output:
    """The filters of a mean. Arrays have one filter in each place of their last axis."""

    beliefs, intercept_prior, multiple_prior, loss_power = FOR_NUMBERS, 1e4, 100.0, 2
    horizon_power = 0.5

    def __init__(self, features: int) -> None:
        self.line = np.zeros((W + 1 + features, FILTERS))
        self.covariances = np.eye(features + 1)[:, :, None] * self.beliefs[0]
        self.covariances[0, 0] = self.intercept_prior
        self.spread, self.multiple, self.precision, self.mean_residual = np.zeros((4, FILTERS))
        self.priors = self.beliefs[0]
        self.history, self.mixer = History(), Mixer(FILTERS)
        self.noise = self.mean_error = 0.0
        self.diagonal = Diagonal([])

    def lines(self) -> list[Array]:
        return [self.line, *(line for _, line in self.history.snapshots)]

    def add_column(self) -> None:
        one_more = (0, 1), (0, 0)
        self.line = np.pad(self.line, one_more)
        self.history.snapshots = [(t, np.pad(line, one_more)) for t, line in self.history.snapshots]
        self.covariances = np.pad(self.covariances, ((0, 1), *one_more))

    def serve(self, m: Array) -> Array:
        return m

    def own(self, z: Array, line: Array) -> Array:
        """Each filter's prediction without its offset. Only a sure slope extrapolates."""
        doubts = np.minimum(np.diagonal(self.covariances).T, MOST_DOUBT)
        variances = np.maximum(doubts * self.noise, 1e-100)
        reach = REACH + (self.line[W:] ** 2 / variances / 4) ** 2
        followed = np.where(np.abs(z) * ROUNDING < 1, z, 0)[:, None].clip(-reach, reach)
        return self.serve((line[W:] * followed).sum(axis=0) + self.diagonal.look()[0])

    def predict(self, z: Array) -> float:
        return float(self.mixer.weights @ (self.own(z, self.line) + self.line[OFFSET]))

    def judge(self, z: Array, y: float, weight: float, rows: int, delay: int) -> None:
        """Teach the mixer and the offsets, from what each filter served `delay` rows ago."""
        line = self.history.advance(self.line, delay)
        if line is not None:
            losses, noise = self.score(self.own(z, line), line, y, weight, rows)
            self.mixer.learn(losses, noise, weight, self.history.horizon)

    def score(
        self, own: Array, line: Array, y: float, weight: float, rows: int
    ) -> tuple[Array, float]:
        """Move the offsets. Returns the served losses, and their noise."""
        errors, lagged = y - own - line[OFFSET], line[RESIDUAL]
        error, noise = y - own - self.multiple * lagged, self.mixer.recent_noise()
        curvature = 1 / np.maximum(weight * (error / ERROR_GROWTH) ** 2, self.mixer.lasting_noise())
        limit = ERROR_GROWTH * math.sqrt(noise)
        residual = (y - own).clip(-limit, limit)
        self.autoregress(lagged, residual, curvature * error, curvature, weight, rows)
        return errors**2, float(self.mixer.weights @ errors) ** 2

    def autoregress(
        self,
        lagged: Array,
        residual: Array,
        pull: Array,
        curvature: Array,
        weight: float,
        rows: int,
    ) -> None:
        evidence = weight / (1 + self.history.horizon)
        fading = min(evidence / RESIDUAL_ROWS, 1)
        self.precision = self.precision * (1 - fading) + evidence * curvature * lagged**2
        self.multiple += evidence * pull * lagged / (self.precision + self.multiple_prior)
        share = min(max(3 * fading, min(weight, 1) / rows), 1)
        self.mean_residual += (residual - self.mean_residual) * share
        self.line[RESIDUAL] = (residual - self.mean_residual) * min(weight, 1)
        self.line[OFFSET] = self.multiple * self.line[RESIDUAL]

    def learn(self, z: Array, shares: Array, y: float, weight: float, rows: int) -> None:
        q = np.tensordot(z, self.covariances, 1)
        m, v = self.diagonal.look(with_new=True) + np.array([z @ self.line[W:], z @ q])
        self.move(q, *(update := self.step(m, v, y, weight, rows)))
        time = weight / (1 + self.history.horizon) ** self.horizon_power
        diagonal = np.arange(len(z))
        drifts = np.vstack([self.beliefs[2], np.outer(shares, self.beliefs[1])])
        self.covariances[diagonal, diagonal] += time * drifts
        self.diagonal.learn(*update, self.noise, time)
        self.follow_noise(
            (y - m) / np.sqrt(1 + v), min(weight / min((rows + 2) / 3, BLOCK_ROWS), 1)
        )

    def follow_noise(self, errors: Array, share: float) -> None:
        self.noise += (float(self.mixer.weights @ errors) ** 2 - self.noise) * share

    def step(self, m: Array, v: Array, y: float, weight: float, rows: int) -> tuple[Array, Array]:
        """The step along Pz, and the gain."""
        gain = weight / (1 + v * weight)
        return gain * (y - m), gain

    def move(self, q: Array, step: Array, gain: Array) -> None:
        self.line[W:] += step * q
        self.covariances -= gain * q[:, None] * q

    def admit(self, j: int, blamed: bool) -> None:
        self.covariances[j, j] = WIDEST if blamed else self.beliefs[0]

    def rescale_column(self, j: int, growth: float) -> None:
        factors = np.minimum(growth, np.sqrt(WIDEST / self.covariances[j, j]).clip(FENCE**2))
        self.covariances[j] *= factors
        self.covariances[:, j] *= factors
        for line in self.lines():
            line[W + j] *= factors

    def tighten(self, j: int, priors: float) -> None:
        """Learn, as surely as this many priors would say it, that coefficient j is 0."""
        gain = 1 / (self.priors / priors + self.covariances[j, j])
        self.move(self.covariances[j].copy(), -gain * self.line[W + j], gain)

    def rescale_target(self, factor: float) -> None:
        for each in *self.lines(), self.spread, self.mean_residual:
            each *= factor
        self.mean_error *= factor
        self.noise *= factor**2
        self.diagonal.rescale(factor)
        self.mixer.rescale(factor**self.loss_power)

    def widen(self) -> None:
        """Double the nimblest filter's variances, until its prior is the widest."""
        if 2 * self.priors[-1] <= WIDEST:
            self.priors[-1] *= 2
            self.covariances[..., -1] *= 2

    def end_block(self, shifts: Array) -> None:
        """Let beaten filters copy nimbler ones, and follow the columns' origins."""
        sources = self.mixer.end_block(self.history.horizon)
        self.priors = np.maximum(self.priors[sources], self.beliefs[0])
        means = self.spread, self.multiple, self.precision, self.mean_residual
        for each in *self.lines(), self.covariances, *means, *self.diagonal.arrays():
            each[:] = each[..., sources]
        self.widen()
        for line in self.lines():
            line[W] += shifts @ line[W + 1 :]
        self.covariances[0] += np.tensordot(shifts, self.covariances[1:], 1)
        self.covariances[:, 0] += np.tensordot(shifts, self.covariances[:, 1:], (0, 1))


class Quantile(Output):
    """Newton steps on the pinball loss, and offsets that keep the coverage."""

    loss_power = 1

    def __init__(self, features: int, level: float) -> None:
        super().__init__(features)
        self.level, self.rare = level, min(level, 1 - level)
        self.ratio = self.events = 1.0

    def tail(self) -> float:
        """The mean error on the rarer side, over the mean of all."""
        return max(self.ratio, self.rare)

    def score(
        self, own: Array, line: Array, y: float, weight: float, rows: int
    ) -> tuple[Array, float]:
        errors, level, horizon = y - own - line[OFFSET], self.level, self.history.horizon
        size = self.tail() * self.mean_error
        events = max(min(rows, MEMORY_ROWS) * self.rare * (1 + horizon), 1)
        error = float(self.mixer.weights @ errors)
        both = np.array([errors, np.full_like(errors, error)])
        pushes = np.where(np.abs(both) > TIE, level - (both < 0), 0).mean(axis=0)
        offsets = self.line[OFFSET] + COVERAGE_RATE * size * weight * pushes / math.sqrt(events)
        limit = LARGEST_OFFSETS * self.mean_error
        self.line[OFFSET] = offsets.clip(-limit, limit)

        if (size := abs(error)) > TIE:
            usual = max(self.mean_error, float(self.mixer.weights @ self.spread))
            cut = min(size, ERROR_GROWTH * usual) if self.mean_error else size
            window = min(max(rows - 1, 1), ERROR_ROWS * math.sqrt(1 + horizon))
            self.mean_error += (cut - self.mean_error) * min(weight / window, 1)
            if (error < 0) == (level < 0.5):
                self.events += weight
                share = min(weight / min(self.events, TAIL_EVENTS), 1)
                self.ratio += (min(size / self.mean_error, ERROR_GROWTH) - self.ratio) * share
        return np.maximum(level * errors, (level - 1) * errors), self.tail() * self.mean_error

    def step(self, m: Array, v: Array, y: float, weight: float, rows: int) -> tuple[Array, Array]:
        limited = np.arange(FILTERS) < FILTERS - 1
        sizes = np.abs(y - m) / np.sqrt(1 + v)
        sizes = np.where(
            limited & (self.spread > 0), sizes.clip(0, ERROR_GROWTH * self.spread), sizes
        )
        share = min(weight / min(max(rows - 1, 1), ERROR_ROWS), 1)
        self.spread += np.where(np.abs(y - m) > TIE, sizes - self.spread, 0) * share
        length = 2 * weight * self.tail() * self.spread / self.rare
        step = ((y - m) / v).clip(length * (self.level - 1), length * self.level)
        return step, weight / (1 + v * weight)


class Logistic(Output):
    """Moment matching, with P(y = 1) = sigmoid(m / sqrt(1 + pi v / 8))."""

    beliefs, intercept_prior, multiple_prior = FOR_LABELS, 10.0, 5.0
    horizon_power = 1.0

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.noise = 1.0

    def follow_noise(self, errors: Array, share: float) -> None:
        """A logit has its own unit."""

    def widen(self) -> None:
        """A label is never exact enough to need it."""

    def serve(self, m: Array) -> Array:
        spread: Array = self.spread + TERM_DAMPING * self.diagonal.look()[1]
        return m / np.sqrt(1 + DAMPING * spread)

    def score(
        self, own: Array, line: Array, y: float, weight: float, rows: int
    ) -> tuple[Array, float]:
        losses = np.logaddexp(0, (1 - 2 * y) * (own + line[OFFSET]))
        p = sigmoid(own + self.multiple * line[RESIDUAL])
        self.autoregress(line[RESIDUAL], y - sigmoid(own), y - p, p * (1 - p), weight, rows)
        return losses, 1.0

    def step(self, m: Array, v: Array, y: float, weight: float, rows: int) -> tuple[Array, Array]:
        slope = 1 / np.sqrt(1 + math.pi * v / 8)
        p = sigmoid(slope * m)
        curvature = slope**2 * p * (1 - p)
        brake = 1 + v * slope**2 * max(weight - 1, 0) / 4
        self.spread += (v - self.spread) * min(weight, 1) / min(rows, 4)
        return slope * (y - p) * weight / brake, curvature * weight / (
            1 + curvature * v * (weight - 1)
        )
