"""Pure NumPy twins of the learners: slow, literal, and written to be read beside the papers.

They take the same arguments as the Rust learners and share none of their arithmetic. Every expert
is its own object, matrices are never inverted, and projections are computed here.
"""

from ufo_fast.reference.auto import AutoUFO
from ufo_fast.reference.auto_erfi import AutoErfi
from ufo_fast.reference.combiner import ForecastCombiner
from ufo_fast.reference.ensembles import PASS, UFO, Maler, MetaGrad
from ufo_fast.reference.linear import Classifier, Regressor
from ufo_fast.reference.portfolio import EG, PortfolioONS, SoftBayes
from ufo_fast.reference.single import AOGD, OGD, ONS, S2OGD, SOGD
from ufo_fast.reference.tracking import Ader, FixedStep, Tracker
from ufo_fast.reference.unconstrained import KT, ErfiPotential, ExpPotential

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
    "Classifier",
    "ErfiPotential",
    "ExpPotential",
    "FixedStep",
    "ForecastCombiner",
    "Maler",
    "MetaGrad",
    "PortfolioONS",
    "Regressor",
    "SoftBayes",
    "Tracker",
]
