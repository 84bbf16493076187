//! The choice of an instruction set at run time, and the macros that enter it.
//!
//! Code that is generic over [`Lanes`](super::Lanes) gets the chosen instructions only if it is
//! inlined into one of these macros. So all of it, closures too, is `#[inline(always)]`.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::error::{Error, Result};

const VARIABLE: &str = "UFO_FAST_SIMD";

/// A vector type, with the proof that this processor has it.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Portable,
}

/// Best first.
fn available() -> Vec<(&'static str, Isa)> {
    let sets = [
        #[cfg(target_arch = "x86_64")]
        ("avx512", Level::new().as_avx512().map(Isa::Avx512)),
        #[cfg(target_arch = "x86_64")]
        ("avx2", Level::new().as_avx2().map(Isa::Avx2)),
        #[cfg(target_arch = "aarch64")]
        ("neon", Level::new().as_neon().map(Isa::Neon)),
        ("portable", Some(Isa::Portable)),
    ];
    sets.into_iter().filter_map(|(name, isa)| Some((name, isa?))).collect()
}

static CHOSEN: LazyLock<Option<(&str, Isa)>> = LazyLock::new(|| {
    let wanted = std::env::var_os(VARIABLE).unwrap_or_default();
    available().into_iter().find(|(name, _)| wanted.is_empty() || wanted.eq_ignore_ascii_case(name))
});

/// The instruction sets that this processor has, best first.
pub fn simd_levels() -> Vec<&'static str> {
    available().into_iter().map(|(name, _)| name).collect()
}

/// The instruction set in use: the one that `UFO_FAST_SIMD` names, or else the best.
///
/// The variable is read once. It is an error if it names none of [`simd_levels`].
pub fn simd_level() -> Result<&'static str> {
    CHOSEN.map(|(name, _)| name).ok_or_else(|| {
        Error::invalid(format!(
            "{VARIABLE} must be one of {:?} on this processor, got {:?}",
            simd_levels(),
            std::env::var_os(VARIABLE).unwrap_or_default()
        ))
    })
}

impl Isa {
    #[inline(always)]
    pub fn chosen() -> Self {
        CHOSEN.map_or(Self::Portable, |(_, isa)| isa)
    }

    /// The set for vectors of at most four lanes.
    #[inline(always)]
    pub fn narrowed(self) -> Self {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => Level::Avx512(simd).as_avx2().map_or(Self::Portable, Self::Avx2),
            _ => self,
        }
    }
}

/// Splits a number of lanes into vectors. On x86, eleven lanes are one group of 12 in a few
/// dimensions. In more they are 4 + 4 + 4, or 8 + 4 under AVX-512.
#[derive(Clone, Copy, Debug)]
pub struct Groups {
    isa: Isa,
    next: u8,
    end: u8,
    /// The lanes in each group, but for a last one of four.
    width: u8,
}

impl Groups {
    /// Twelve lanes are faster as one group up to this dimension.
    const JOINED: usize = 20;

    /// The groups of up to eight lanes, which are the same in every dimension.
    #[inline(always)]
    pub fn new(lanes: usize) -> Self {
        debug_assert!(lanes <= 8);
        Self::in_dimension(lanes, 0)
    }

    /// The groups of a [`LaneTable`](super::LaneTable) of points or triangles in `dim` dimensions.
    #[inline(always)]
    pub fn in_dimension(lanes: usize, dim: usize) -> Self {
        let isa = Isa::chosen();
        let (isa, width) = match (isa, Self::widest(lanes, dim)) {
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx512(_) | Isa::Avx2(_), 12) => (isa, 12),
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx512(_), 8) => (isa, 8),
            (_, widest) => (isa.narrowed(), widest.min(4)),
        };
        Self { isa, next: 0, end: Self::padded(lanes) as u8, width: width as u8 }
    }

    /// The lanes that the groups cover. It is the same under every instruction set.
    pub const fn padded(lanes: usize) -> usize {
        if lanes == 1 { 1 } else { lanes.next_multiple_of(4) }
    }

    /// No group of these lanes is wider, under any instruction set.
    #[inline(always)]
    pub fn widest(lanes: usize, dim: usize) -> usize {
        match Self::padded(lanes) {
            12 if dim <= Self::JOINED => 12,
            padded => padded.min(8),
        }
    }
}

/// The lanes `first..first + width`, which one vector holds.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub isa: Isa,
    pub first: usize,
    pub width: usize,
}

impl Iterator for Groups {
    type Item = Group;

    #[inline(always)]
    fn next(&mut self) -> Option<Group> {
        let first = self.next;
        if first >= self.end {
            return None;
        }
        let (isa, width) = match self.end - first {
            left if left < self.width => (self.isa.narrowed(), left),
            _ => (self.isa, self.width),
        };
        self.next += width;
        Some(Group { isa, first: first.into(), width: width.into() })
    }
}

/// Evaluate the body, compiled for the given instruction set, on the lanes from `first` on.
macro_rules! with_lanes {
    ($isa:expr, $first:expr, |$lanes:ident| $body:expr) => {{
        use $crate::kernels::{
            isa::Isa,
            lanes::{self, Lanes as _},
        };
        match $isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(simd) => lanes::Eight(simd, $first).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => lanes::Four(simd, $first).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon(simd) => lanes::Four(simd, $first).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            Isa::Portable => lanes::Four(fearless_simd::Fallback::new(), $first).outline(
                #[inline(always)]
                |$lanes| $body,
            ),
        }
    }};
}
pub(crate) use with_lanes;

/// Run the body once for each of the [`Groups`].
macro_rules! each_group {
    ($groups:expr, |$lanes:ident| $body:expr) => {
        for group in $groups {
            match group.isa {
                #[cfg(target_arch = "x86_64")]
                $crate::kernels::isa::Isa::Avx512(simd) if group.width == 12 => {
                    use $crate::kernels::{lanes::Lanes as _, twelve::Twelve};
                    Twelve(simd).enter(
                        #[inline(always)]
                        |$lanes| $body,
                    );
                }
                #[cfg(target_arch = "x86_64")]
                $crate::kernels::isa::Isa::Avx2(simd) if group.width == 12 => {
                    use $crate::kernels::{lanes::Lanes as _, triple::Triple};
                    Triple(simd).enter(
                        #[inline(always)]
                        |$lanes| $body,
                    );
                }
                _ if group.width == 1 => {
                    use $crate::kernels::lanes::{Lanes as _, One};
                    One.outline(
                        #[inline(always)]
                        |$lanes| $body,
                    );
                }
                isa => {
                    $crate::kernels::isa::with_lanes!(isa, group.first, |$lanes| $body);
                }
            }
        }
    };
}
pub(crate) use each_group;

/// Evaluate the body with the widest vectors, for work along one long slice.
macro_rules! with_widest {
    (|$lanes:ident| $body:expr) => {
        $crate::kernels::isa::with_lanes!($crate::kernels::isa::Isa::chosen(), 0, |$lanes| $body)
    };
}
pub(crate) use with_widest;

/// Evaluate the body with vectors of four, for storage that has the same layout everywhere.
macro_rules! with_four {
    (|$lanes:ident| $body:expr) => {{
        use $crate::kernels::{isa::Isa, lanes::Four};
        match Isa::chosen().narrowed() {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => Four(simd, 0).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon(simd) => Four(simd, 0).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            _ => Four(fearless_simd::Fallback::new(), 0).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
        }
    }};
}
pub(crate) use with_four;
