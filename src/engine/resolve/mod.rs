//! Submissions to zones.
//!
//! A [`Plan`] is made inside the application's submit, and waits in its queue's [`Lane`]. Each
//! device's [`Resolver`] reads the timestamps of those that have completed and builds their zones,
//! which `deliver` puts together into frames.

mod clock;
mod lane;
mod observe;
mod plan;
mod readback;
mod resolver;
mod running;
mod traced;
mod tree;

pub(crate) use lane::Lane;
pub(crate) use plan::Plan;
pub(crate) use resolver::Resolver;
pub(crate) use running::Running;
pub(crate) use traced::Traced;
