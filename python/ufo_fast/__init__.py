"""Exact, fast and tuning-free online convex optimisation.

>>> import ufo_fast as uf
>>> learner = uf.AutoUFO(uf.Ball(2))
>>> trace = learner.run(uf.losses.Quadratic([[0.3, -0.4]] * 1000))
>>> learner.predict().round(2)
array([ 0.3, -0.4])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ufo_fast import _warm_up, losses
from ufo_fast._core import NewerFormatError, __version__, simd_level, simd_levels
from ufo_fast.domains import (
    Ball,
    Box,
    CappedSimplex,
    CustomDomain,
    Domain,
    L1Ball,
    Polytope,
    Simplex,
)
from ufo_fast.learners.auto_erfi import AutoErfi
from ufo_fast.learners.base import Expert, Learner
from ufo_fast.learners.ensembles import PASS, UFO, AutoUFO, Maler, MetaGrad
from ufo_fast.learners.portfolio import EG, PortfolioONS, SoftBayes
from ufo_fast.learners.single import AOGD, OGD, ONS, S2OGD, SOGD
from ufo_fast.learners.tracking import Ader, FixedStep, Tracker
from ufo_fast.learners.unconstrained import KT, ErfiPotential, ExpPotential
from ufo_fast.models import Classifier, ForecastCombiner, Model, Regressor
from ufo_fast.saving import from_bytes, load
from ufo_fast.trace import Trace

__all__ = [
    "AOGD",
    "EG",
    "KT",
    "OGD",
    "ONS",
    "PASS",
    "S2OGD",
    "SOGD",
    "UFO",
    "Ader",
    "AutoErfi",
    "AutoUFO",
    "Ball",
    "Box",
    "CappedSimplex",
    "Classifier",
    "CustomDomain",
    "Domain",
    "ErfiPotential",
    "ExpPotential",
    "Expert",
    "FixedStep",
    "Fleet",
    "ForecastCombiner",
    "Journal",
    "L1Ball",
    "Learner",
    "Maler",
    "MetaGrad",
    "Model",
    "NewerFormatError",
    "Polytope",
    "PortfolioONS",
    "Regressor",
    "Simplex",
    "SoftBayes",
    "Trace",
    "Tracker",
    "__version__",
    "best_in_hindsight",
    "bounds",
    "from_bytes",
    "load",
    "losses",
    "play",
    "regret",
    "simd_level",
    "simd_levels",
    "sweep",
]

_warm_up.warm_up()

if TYPE_CHECKING:
    from ufo_fast import bounds
    from ufo_fast import plot as plot
    from ufo_fast import reference as reference
    from ufo_fast._play import play
    from ufo_fast._sweep import sweep
    from ufo_fast.fleet import Fleet
    from ufo_fast.hindsight import best_in_hindsight, regret
    from ufo_fast.journal import Journal
else:
    # These load on first use, which keeps the import quick and the extras optional.
    _MODULES = ("bounds", "plot", "reference", "river", "service", "sklearn")
    _MEMBERS = {
        "Fleet": "fleet",
        "Journal": "journal",
        "best_in_hindsight": "hindsight",
        "play": "_play",
        "regret": "hindsight",
        "sweep": "_sweep",
    }

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"ufo_fast.{name}")
        if name in _MEMBERS:
            return getattr(import_module(f"ufo_fast.{_MEMBERS[name]}"), name)
        raise AttributeError(f"module 'ufo_fast' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "plot", "reference"]
