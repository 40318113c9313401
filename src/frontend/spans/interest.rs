//! Whether `tracing` must ask the subscriber's filters before each span and event.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::Dispatch;
use tracing::subscriber::Interest;
use tracing_subscriber::Registry;

/// The layer's answer for every callsite.
///
/// `enabled!` leaves a verdict in each per-layer filter, which swallows the next span or event
/// unless the filters are asked again. `sometimes` makes `tracing` ask. That slows every span and
/// event in the process, so a subscriber that is known to have no such filter gets `always`.
#[derive(Default)]
pub(super) struct CallsiteInterest {
    has_no_layer_filters: AtomicBool,
}

impl CallsiteInterest {
    /// A `Registry` shows its count of per-layer filters only through `Debug`. If that text
    /// changes, the answer is the safe one.
    pub(super) fn follow(&self, dispatch: &Dispatch) {
        let has_none =
            |registry: &Registry| format!("{registry:?}").ends_with("next_filter_id: 0 }");
        let has_none = dispatch.downcast_ref().is_some_and(has_none);
        self.has_no_layer_filters.store(has_none, Relaxed);
    }

    pub(super) fn get(&self) -> Interest {
        match self.has_no_layer_filters.load(Relaxed) {
            true => Interest::always(),
            false => Interest::sometimes(),
        }
    }
}

#[cfg(test)]
mod tests {
    use tracing::level_filters::LevelFilter;
    use tracing_subscriber::layer::Identity;
    use tracing_subscriber::prelude::*;
    use tracing_subscriber::registry;

    use super::*;

    fn interest(subscriber: impl Into<Dispatch>) -> Interest {
        let interest = CallsiteInterest::default();
        interest.follow(&subscriber.into());
        interest.get()
    }

    #[test]
    fn filters_are_asked_each_time_unless_none_can_belong_to_a_layer() {
        let filtered = Identity::new().with_filter(LevelFilter::INFO);
        assert!(interest(registry().with(LevelFilter::INFO)).is_always());
        assert!(interest(registry().with(filtered).with(LevelFilter::INFO)).is_sometimes());
        assert!(interest(Dispatch::none()).is_sometimes());
    }
}
