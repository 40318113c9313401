//! What the commands of a zone asked the GPU to do.

use std::ops::{Add, AddAssign};

/// Counts of recorded commands, and of the work that their arguments name.
///
/// An indirect command keeps its arguments in GPU memory, so it is counted as indirect and adds
/// nothing else.
///
/// ```
/// let culled = tracing_vulkan::Work::new().with_draws(120).with_primitives(90_000);
/// assert_eq!((culled + culled).draws(), 240);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Work {
    pub(crate) vertices: u64,
    pub(crate) instances: u64,
    pub(crate) primitives: u64,
    pub(crate) workgroups: u64,
    pub(crate) draws: u32,
    pub(crate) draws_of_unknown_topology: u32,
    pub(crate) indirect_draws: u32,
    pub(crate) dispatches: u32,
    pub(crate) indirect_dispatches: u32,
    pub(crate) copies: u32,
    pub(crate) barriers: u32,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident, $with:ident;)*) => {
        impl Work {
            $(
                $(#[$doc])*
                pub fn $name(&self) -> u64 {
                    self.$name.into()
                }

                #[doc = concat!("Sets [`", stringify!($name), "`](Self::", stringify!($name), ").")]
                #[must_use]
                pub fn $with(mut self, count: u64) -> Self {
                    self.$name = count.try_into().unwrap_or(!0);
                    self
                }
            )*

            /// Every count, with the name of its method.
            pub fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$((stringify!($name), self.$name())),*].into_iter()
            }

            /// Asks for every count by its name, in the order of `counts`.
            #[cfg(feature = "reports")]
            pub(crate) fn from_counts(mut count: impl FnMut(&'static str) -> u64) -> Self {
                Self::new()$(.$with(count(stringify!($name))))*
            }
        }

        impl AddAssign for Work {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                $(self.$name = self.$name.wrapping_add(other.$name);)*
            }
        }
    };
}

counts! {
    /// Direct draws. A multi-draw counts once for each of its draws.
    draws, with_draws;
    /// Indirect draw commands.
    indirect_draws, with_indirect_draws;
    /// Direct dispatches and ray launches.
    dispatches, with_dispatches;
    /// Indirect dispatch commands.
    indirect_dispatches, with_indirect_dispatches;
    /// Vertices or indices of direct draws, times their instances.
    vertices, with_vertices;
    /// Instances of direct draws.
    instances, with_instances;
    /// Primitives of the direct draws whose topology is known.
    primitives, with_primitives;
    /// Direct draws that `primitives` leaves out, such as mesh draws and indexed draws with
    /// primitive restart.
    draws_of_unknown_topology, with_draws_of_unknown_topology;
    /// Workgroups of direct dispatches and mesh draws.
    workgroups, with_workgroups;
    /// Copies, blits, resolves, fills, updates and image clears.
    copies, with_copies;
    /// Pipeline barriers and event waits.
    barriers, with_barriers;
}

impl Work {
    /// No work.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Add for Work {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(iter: I) -> Self {
        iter.fold(Self::new(), Add::add)
    }
}
