//! Where frames go: the [`Sink`] trait, and the outputs that ship with the crate.

#[cfg(any(feature = "puffin", feature = "reports"))]
mod append_file;
#[cfg(feature = "reports")]
pub(crate) mod benchmark;
#[cfg(feature = "reports")]
mod hitch;
#[cfg(feature = "reports")]
mod perfetto;
#[cfg(feature = "puffin")]
mod puffin;
#[cfg(any(feature = "puffin", feature = "reports"))]
mod span_buffer;
#[cfg(feature = "tracy-custom")]
pub(crate) mod tracy;

#[cfg(feature = "puffin")]
pub use self::puffin::{Puffin, PuffinView};

#[cfg(feature = "reports")]
pub use self::{benchmark::Benchmark, hitch::Hitches, perfetto::Perfetto};

pub use crate::engine::frames::Sink;
