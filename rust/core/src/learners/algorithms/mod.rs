//! The algorithms, each in a file of its own.

mod aogd;
mod auto_erfi;
mod auto_ufo;
mod erfi;
mod exp;
mod kt;
mod maler;
mod metagrad;
mod ogd;
mod ons;
mod pass;
mod s2ogd;
mod sogd;
mod ufo;

pub use auto_erfi::Limit;

crate::kinds::table! {
    /// Every algorithm of this crate. Loading and the Python binding find them here by name.
    ALGORITHMS: super::algorithm::AnyAlgorithm = [
        auto_ufo::AutoUfo,
        ufo::Ufo,
        pass::Pass,
        maler::Maler,
        metagrad::MetaGrad,
        ogd::Ogd,
        sogd::Sogd,
        s2ogd::S2ogd,
        ons::Ons,
        aogd::Aogd,
        erfi::ErfiPotential,
        exp::ExpPotential,
        kt::Kt,
        auto_erfi::AutoErfi,
    ]
}
