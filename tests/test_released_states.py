"""States of the first release that its fixtures lack."""

import base64
import pickle
import zlib

import numpy as np
import pytest

import ufo_fast as uf
from ufo_fast import reference

SIDES = np.array([1.0, 2.0, 30.0])
BEST = SIDES * [0.3, 0.6, 0.5]

# `AutoUFO(Box(0, SIDES))` after `regression(20_000, seed=0)`.
CONVERGED = (
    "eNp1jnlM03cchotAuwF1MKJ2FggINIqTc3Ko/D4/UAvjbKAcFrk8JscyKpSrBVOOCIKdboIOgtEJBYeBIgwGA/otSGQg"
    "SKEgjks5J8VWjiFQERYz/1qy958nb57kzRtA96W7+DMJagQCgeSSyIkLoPtqqKkT/icfxSJ87Pi/wD7wbokaIW+u3ZHe"
    "x0UxDx8d7szmQZi9M5FdEQzuhKErSwsjsKk70EWmy8DObTa+WbEDrxUoUmIt2+GaG+lO0+tOpFQ3PuB9goe6a1/Jw714"
    "4BNnIQ/9yhM+bBMqY7werHVsQ4HdddM28ST89xyRkjCdXiS3xcvWTULPsTdAl+7VL6icQM96FzK/uDqHpgeHiVYH+xF5"
    "K8O8ffcd9E3I6MBGSBAyvplsU0fmofpsRlDdfR7cmJhUdn/mCr8fwj/ZiuYiVeD5rGEBD2Jc+W4lHFfIfbW9l2qTiLqn"
    "CgMoF7mQ9OdVzGGNApq2cS0KndOATxHefW/GhXGfv5bNqjiozXhDEZgfjkiDBXnMrCxwrr5PTtjPQ6nvNQtRRzIyujar"
    "cWojFQxnnlWM7Y+Ey9Sl8aQwkotBYJbH6vlOPMl8KmJqPAdfXyl+ms3yxWlhxIiOaVvcaN/aSjPNGtcUm/wc5D2A1k6H"
    "5KePqRD3h94MjnAFRTbzL08mDCHFrue38sl3kbON9t9pMUHIo82snP+Oiw5XzmtX2fGA2ltcrZWTCYN5+tbaO7noO6rw"
    "jXsaDzIlesHmPVngJijejixkoxfEuDJzeSKUONWy8tILEImpV5H5PB7OrYqbovVTIFaopk99UYjsrqzKaE+CkbLlkENn"
    "cDa0qlIM77nw0Ulp/9LuR8loaX6ip/RtKujhbjdrnCKBVoT27qGOYnO7joZqamRgX/qlTEl/3cRElsJLS5Ii8U5e3fH6"
    "0i6sXPbt5zKrJMj9reA6U5cKjH6KRdGMBGv0+SX2p+xjwH9amsxgPBYnpDhBw7632Khr07EdnqVgkZY31xfFAslkzqzB"
    "5Hts4qyl0nEgFcrRS+KRqH6xUN+PEfJyG2tqZBsYtlRDg32S3bLODaiIPvJE3mICoWf0tRiCMvAzFTLVBX+IOYYeYV1l"
    "csyku0qqkoughKJjpaV4AKEyx/Tb7howYeS/zFJWQynNmjR0oEF8tJXvHy2txZy+9tqs2RLBzKhpq1W7CDw50of33lRj"
    "5RRxz/yiCLzt7VVkv2TxrU/P4LfjojD25tktxbYIQgZ8T4RLKiSkkzXK1+woiXHrJem87UHJxYjo+BnKCspwQDQetQOR"
    "V4aZpwILEGOk0Zn1Yy6q9RzJZNIvIJ7q8eKCqxDtqV+/0Meyxmfsx2T/ADhO1fw="
)
# `reference.UFO(Ball(1), lipschitz=1, horizon=2)` after a gradient of 0.5.
TWIN = (
    "eNqdUk9o01AYb9a0Wzd1l6Eiuyp1SqEMRPwXcWphgRYsw5OUNHn1BdK88PKia1FQdGrhu+0bMnfwNJkXj8K87DQEL14V"
    "PCi7iCBM3N29JGvdsIThdwjvz/d+/748UBeW1VRUMB40WK1h+KLASYNw4pqkQFyfNOsO8RHSM9crOI8nH+J9zEPOsT3f"
    "pLZoY0nb3EFQTXmKHcj4wuAC4bAbNL1WoWYyTgrNwBG2wbnRQjhQ48Rkri94YAoJCpmoE2HQteKWedRTczil1PEp3sC8"
    "rujKHNIRyFii5ZHwyUDjLHaexbdpUC5guVye/iMr+ugpgfXO1FBqp1BuIWuYwmYu0mF6MISno7vBj8j24s2V4R/nv65F"
    "7WnLbqKuQJazwLX8cHkodOgRq9Y9SkHWYk3DdhGGuvkhqFcMxwk9KL1wyiEVDFLG7baUoA9AhhtCBnsL8yVtdTGsFyXt"
    "dbwgoHqMOeElHOs3l1mPcCGnMlKdrJSuXou2venQE/QUZDxmuyLBa6xrM/aqhmKwJ0S+5jbj8mB9JirImQG/Y4iAh11R"
    "0+ISjAomDKfmB5yz2xFAN++gTif/iqFn9ieDXuwlQC/1uKlW0loxI728m6EIuUq52sd8Et/ExvtzHz6+7fGt/sMH2aYh"
    "uD3bLztdeRLDzLaXT0+Nb2kRzB5V0/vTsfr997tHn14l+a4mCSguThxdGOsnoAjD1f4/RZKezz/X1o+//JKUi8oZE3L8"
    "vzbuLj3fWpGs2uP2t9KbsXuS1f4/mj62+R4Gq8tAgnphG0wdyA4="
)


def unpacked(text):
    return zlib.decompress(base64.b64decode(text))


def regression(rounds, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rounds, 3)) / SIDES
    return uf.losses.Squared(X, X @ BEST + 0.1 * rng.normal(size=rounds))


def test_a_converged_auto_ufo_on_an_uneven_box_is_not_thrown_off():
    learner, losses = uf.from_bytes(unpacked(CONVERGED)), regression(1000, seed=1)
    regret = learner.run(losses).total_loss - losses.values(BEST).sum()
    assert regret < 0.1  # A new learner's is about 0.8.


def test_the_twin_of_a_published_learner_goes_on():
    twin, core = pickle.loads(unpacked(TWIN)), uf.UFO(uf.Ball(1), lipschitz=1, horizon=2)
    core.update([0.5])
    for learner in twin, core:
        learner.update([-0.2])
    assert isinstance(twin, reference.UFO)
    assert twin.predict() == pytest.approx(core.predict(), rel=1e-12)
