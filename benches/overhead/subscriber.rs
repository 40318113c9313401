//! The process's one subscriber, which stands in for each contender's own.
//!
//! A program has a global subscriber. A scoped one costs more for each span, and while it is set it
//! slows the global one too. So the global one forwards to the layer that a thread has chosen, by
//! one thread-local read and one `match`, whichever layer that is.

use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Metadata};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry};
use tracing_tracy::TracyLayer;
use tracing_vulkan::GpuLayer;

/// A `Registry` with no layer at all never frees a span, which would make it a slow baseline.
pub struct Idle;

impl Layer<Registry> for Idle {}

/// A contender's layer.
#[repr(u8)]
#[allow(clippy::large_enum_variant, reason = "a box would slow one contender")]
pub enum Choice {
    Idle(Idle),
    Ours(GpuLayer),
    Tracy(TracyLayer),
}

static IDLE: Choice = Choice::Idle(Idle);

thread_local! {
    /// Points at `IDLE`, or into one of this thread's live [`Chosen`].
    static CURRENT: Cell<*const Choice> = const { Cell::new(&raw const IDLE) };
}

/// Calls a method of `Layer` on this thread's choice.
macro_rules! forward {
    ($method:ident($($argument:expr),*)) => {
        // SAFETY: a `Chosen` keeps its layer alive and resets the pointer when it is dropped, which
        // no layer does during a call.
        match unsafe { &*CURRENT.get() } {
            Choice::Idle(layer) => Layer::<Registry>::$method(layer, $($argument),*),
            Choice::Ours(layer) => Layer::<Registry>::$method(layer, $($argument),*),
            Choice::Tracy(layer) => Layer::<Registry>::$method(layer, $($argument),*),
        }
    };
}

pub fn install() {
    let subscriber = tracing_subscriber::registry().with(Forward);
    tracing::subscriber::set_global_default(subscriber).unwrap();
}

/// While this lives, the thread's spans go to one layer. They must close before it is dropped.
pub struct Chosen {
    _layer: Arc<Choice>,
    _on_this_thread: PhantomData<*const ()>,
}

impl Chosen {
    /// Callsites cache one `Interest` for the process, so threads that overlap must choose alike.
    pub fn new(layer: &Arc<Choice>) -> Self {
        CURRENT.set(Arc::as_ptr(layer));
        let chosen = Self {
            _layer: layer.clone(),
            _on_this_thread: PhantomData,
        };
        tracing::dispatcher::get_default(|global| Forward.on_register_dispatch(global));
        tracing::callsite::rebuild_interest_cache();
        chosen
    }
}

impl Drop for Chosen {
    fn drop(&mut self) {
        CURRENT.set(&raw const IDLE);
    }
}

struct Forward;

impl Layer<Registry> for Forward {
    fn on_register_dispatch(&self, dispatch: &Dispatch) {
        forward!(on_register_dispatch(dispatch));
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        forward!(register_callsite(metadata))
    }

    /// Lets a layer find itself in the global subscriber, as it does in a program.
    #[allow(unsafe_op_in_unsafe_fn, reason = "the caller's promise is passed on")]
    unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
        forward!(downcast_raw(id))
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        forward!(max_level_hint())
    }

    #[inline]
    fn enabled(&self, metadata: &Metadata<'_>, context: Context<'_, Registry>) -> bool {
        forward!(enabled(metadata, context))
    }

    #[inline]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        forward!(on_new_span(attributes, id, context));
    }

    #[inline]
    fn on_record(&self, id: &Id, record: &Record<'_>, context: Context<'_, Registry>) {
        forward!(on_record(id, record, context));
    }

    #[inline]
    fn event_enabled(&self, event: &Event<'_>, context: Context<'_, Registry>) -> bool {
        forward!(event_enabled(event, context))
    }

    #[inline]
    fn on_event(&self, event: &Event<'_>, context: Context<'_, Registry>) {
        forward!(on_event(event, context));
    }

    #[inline]
    fn on_enter(&self, id: &Id, context: Context<'_, Registry>) {
        forward!(on_enter(id, context));
    }

    #[inline]
    fn on_exit(&self, id: &Id, context: Context<'_, Registry>) {
        forward!(on_exit(id, context));
    }

    #[inline]
    fn on_close(&self, id: Id, context: Context<'_, Registry>) {
        forward!(on_close(id, context));
    }
}
