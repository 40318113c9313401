//! Spans to edges.

use std::sync::Arc;

use crate::hub::Hub;

/// The [`Layer`](tracing_subscriber::Layer) that turns spans into GPU zones.
#[derive(Debug)]
pub struct GpuLayer {
    hub: Arc<Hub>,
}

impl GpuLayer {
    pub(crate) fn new(hub: Arc<Hub>) -> Self {
        Self { hub }
    }
}

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for GpuLayer {
    fn on_register_dispatch(&self, dispatch: &tracing::Dispatch) {
        *self.hub.frames.dispatch.lock() = Some(dispatch.downgrade());
    }
}
