//! The algorithms, each in a file of its own.

mod ader;
mod aogd;
mod auto_erfi;
mod auto_ufo;
mod eg;
mod erfi;
mod exp;
mod fixed_step;
mod kt;
mod maler;
mod metagrad;
mod ogd;
mod ons;
mod pass;
mod portfolio_ons;
mod s2ogd;
mod soft_bayes;
mod sogd;
mod tracker;
mod ufo;

pub use auto_erfi::Limit;

crate::kinds::table! {
    /// Every algorithm of this crate. Loading and the Python binding find them here by name.
    ALGORITHMS: super::algorithm::AnyAlgorithm = [
        auto_ufo::AutoUfo,
        tracker::Tracker,
        ufo::Ufo,
        pass::Pass,
        maler::Maler,
        metagrad::MetaGrad,
        ogd::Ogd,
        sogd::Sogd,
        s2ogd::S2ogd,
        ons::Ons,
        aogd::Aogd,
        ader::Ader,
        fixed_step::FixedStep,
        eg::Eg,
        portfolio_ons::PortfolioOns,
        soft_bayes::SoftBayes,
        erfi::ErfiPotential,
        exp::ExpPotential,
        kt::Kt,
        auto_erfi::AutoErfi,
    ]
}
