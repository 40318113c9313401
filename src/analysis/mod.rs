//! Answers from frames, with no viewer.
//!
//! [`Table`] prints one frame as a tree. The feature `reports` adds what a benchmark yields (a
//! `Summary`, and its `Comparison` with a baseline) and what a hitch capture holds (`Hitch`).

#[cfg(feature = "reports")]
mod benchmark;
#[cfg(feature = "reports")]
mod hitch;
#[cfg(feature = "reports")]
mod paths;
mod table;
mod text;

#[cfg(feature = "reports")]
pub use self::{benchmark::*, hitch::*};
#[cfg(feature = "reports")]
pub(crate) use paths::Totals;
pub use table::{Order, Table};
