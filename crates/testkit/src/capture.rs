//! A profiler whose subscriber is this thread's alone, and what it delivers.

use std::fmt::{self, Write};
use std::sync::{Arc, Condvar, LazyLock, Mutex};

use tracing::dispatcher::{self, DefaultGuard};
use tracing::field::Field;
use tracing::{Dispatch, Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_vulkan::{Builder, Frame, GpuLayer, LossReason, NoticeKind, Profiler, Zone};

use crate::PATIENCE;
#[cfg(feature = "watch-process")]
use crate::rig::through_layer::Offer;

/// Items from a background thread, which a test can wait for.
struct Inbox<T> {
    items: Mutex<Vec<T>>,
    changed: Condvar,
}

impl<T: fmt::Debug + Clone> Inbox<T> {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            items: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    fn push(&self, item: T) {
        self.items.lock().unwrap().push(item);
        self.changed.notify_all();
    }

    #[track_caller]
    fn wait_for(&self, wanted: impl Fn(&T) -> bool) -> T {
        let items = self.items.lock().unwrap();
        let missing = |items: &mut Vec<T>| !items.iter().any(&wanted);
        let items = self
            .changed
            .wait_timeout_while(items, PATIENCE, missing)
            .unwrap()
            .0
            .clone();
        match items.iter().find(|item| wanted(item)) {
            Some(item) => item.clone(),
            None => panic!("waited in vain; what arrived: {items:?}"),
        }
    }
}

/// The layer that collects warnings and errors.
pub struct Warnings(Arc<Inbox<String>>);

impl<S: Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if *event.metadata().level() <= Level::WARN {
            let mut text = String::new();
            event.record(
                &mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
                    "message" => write!(text, "{value:?}").unwrap(),
                    name => write!(text, " {name}={value:?}").unwrap(),
                },
            );
            self.0.push(text);
        }
    }
}

/// Collects frames and warnings. Its subscriber is this thread's default while it lives.
pub struct Capture {
    #[cfg(feature = "watch-process")]
    offers: Mutex<Vec<Offer>>,
    pub profiler: Profiler,
    pub dispatch: Dispatch,
    frames: Arc<Inbox<Frame>>,
    warnings: Arc<Inbox<String>>,
    _default: DefaultGuard,
}

impl Capture {
    pub fn new(builder: Builder) -> Self {
        Self::with_subscriber(builder, |layer, warnings| {
            tracing_subscriber::registry().with(layer).with(warnings)
        })
    }

    /// Lets the caller stack the profiler's layer and the warning collector with others.
    pub fn with_subscriber<S: Subscriber + Send + Sync>(
        builder: Builder,
        stack: impl FnOnce(GpuLayer, Warnings) -> S,
    ) -> Self {
        // While only one dispatcher exists, `tracing` asks the current thread's about a new
        // callsite. A thread that has none would then disable the callsite for every test.
        static SECOND: LazyLock<Dispatch> =
            LazyLock::new(|| Dispatch::new(tracing_subscriber::registry()));
        LazyLock::force(&SECOND);

        let (frames, warnings) = (Inbox::new(), Inbox::new());
        let inbox = frames.clone();
        let (layer, profiler) = builder
            .sink(move |frame: &Frame| inbox.push(frame.clone()))
            .build();
        let dispatch = Dispatch::new(stack(layer, Warnings(warnings.clone())));
        Self {
            #[cfg(feature = "watch-process")]
            offers: Mutex::default(),
            _default: dispatcher::set_default(&dispatch),
            profiler,
            dispatch,
            frames,
            warnings,
        }
    }

    pub fn watch(&self, entry: ash::Entry) -> ash::Entry {
        // SAFETY: a `Gpu` or a `Context` makes every call through the entry that it was given.
        let watched = unsafe { self.profiler.watch(entry.clone()) };
        #[cfg(feature = "watch-process")]
        (self.offers.lock().unwrap()).extend(Offer::new(&self.profiler, &entry, &watched));
        watched
    }

    /// Carries the subscriber to another thread: `scope.spawn(capture.carry(|| ...))`.
    pub fn carry<R, F: FnOnce() -> R>(&self, body: F) -> impl FnOnce() -> R + use<R, F> {
        let dispatch = self.dispatch.clone();
        move || dispatcher::with_default(&dispatch, body)
    }

    /// Runs `body` on another thread, under this subscriber, and waits for it.
    pub fn on_thread<R: Send>(&self, name: &str, body: impl FnOnce() -> R + Send) -> R {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name(name.into());
            thread
                .spawn_scoped(scope, self.carry(body))
                .unwrap()
                .join()
                .unwrap()
        })
    }

    /// The frames that have arrived and have not been taken, without a flush.
    pub fn received(&self) -> Vec<Frame> {
        self.frames.items.lock().unwrap().clone()
    }

    /// Flushes, and returns what has been [`received`](Self::received).
    #[track_caller]
    pub fn flushed(&self) -> Vec<Frame> {
        self.profiler.flush().unwrap();
        self.received()
    }

    /// Takes the frames that have arrived, without a flush.
    pub fn take_received(&self) -> Vec<Frame> {
        std::mem::take(&mut self.frames.items.lock().unwrap())
    }

    /// Flushes, and takes the frames that have arrived.
    #[track_caller]
    pub fn take_flushed(&self) -> Vec<Frame> {
        self.profiler.flush().unwrap();
        self.take_received()
    }

    /// The paths of the zones in the [`flushed`](Self::flushed) frames.
    #[track_caller]
    pub fn paths(&self) -> Vec<String> {
        let frames = self.flushed();
        Vec::from_iter(frames.iter().flat_map(Frame::zones).map(Zone::path))
    }

    /// Ends the frame, flushes, and takes it. It must be the only one to have arrived with zones.
    ///
    /// A test that may take a second from its first submission to its first frame end should end
    /// an empty frame first, or else the profiler ends one by itself.
    #[track_caller]
    pub fn frame(&self) -> Frame {
        self.profiler.end_frame();
        let mut frames = self.take_flushed();
        let last = frames.pop().expect("no frame arrived");
        frames.retain(|frame| frame.zones().next().is_some());
        assert!(frames.is_empty(), "earlier frames have zones: {frames:?}");
        last
    }

    /// Waits, without a flush, for such a frame. It is not taken.
    #[track_caller]
    pub fn wait_for_frame(&self, wanted: impl Fn(&Frame) -> bool) -> Frame {
        self.frames.wait_for(wanted)
    }

    /// The warnings and errors so far, each as its message and its other fields.
    ///
    /// Left out is the one of a `WrongTimes` notice, which depends only on the machine's driver.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.items.lock().unwrap().clone();
        for notice in self.notices(NoticeKind::WrongTimes) {
            warnings.retain(|warning| !warning.contains(&notice));
        }
        warnings
    }

    /// Waits for a warning that contains the text, since a background thread emits them.
    #[track_caller]
    pub fn wait_for_warning(&self, text: &str) -> String {
        self.warnings.wait_for(|warning| warning.contains(text))
    }

    /// Every reason that has lost zones, with their number.
    pub fn losses(&self) -> Vec<(LossReason, u64)> {
        self.profiler.health().losses().collect()
    }

    /// The text of each notice of this kind.
    pub fn notices(&self, kind: NoticeKind) -> Vec<String> {
        let health = self.profiler.health();
        let alike = health.notices().iter().filter(|n| n.kind() == kind);
        alike.map(ToString::to_string).collect()
    }

    #[track_caller]
    pub fn assert_no_loss(&self) {
        let health = self.profiler.health();
        assert_eq!(health.lost_zones(), 0, "{health}");
    }
}
