//! Starts a study, and lets the application follow it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use parking_lot::Mutex;

use super::choice::{self, Choice};
use super::frames::Frames;
use super::run;
use super::{Metric, Request, Results};
use crate::engine::frames::spawn_own_thread;
use crate::engine::health::panic_text;
use crate::engine::intercept;
use crate::engine::record::Device;
use crate::engine::record::probe::Event;
use crate::engine::resolve::Running;
use crate::model::Error;
use crate::model::Frame;
use crate::profiler::Profiler;

#[derive(Debug, Default)]
pub(super) struct Shared {
    done: AtomicUsize,
    total: AtomicUsize,
    cancelled: AtomicBool,
}

impl Shared {
    pub(super) fn advance(&self, frames: usize) {
        self.done.fetch_add(frames, Relaxed);
    }

    pub(super) fn set_total(&self, frames: usize) {
        self.total.store(frames, Relaxed);
    }

    pub(super) fn add_to_total(&self, frames: usize) {
        self.total.fetch_add(frames, Relaxed);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

/// How far a study has come, in the frames that it measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    done: usize,
    total: usize,
}

impl Progress {
    /// The frames measured so far.
    pub fn done(self) -> usize {
        self.done
    }

    /// All frames to be measured, once the first few have shown what the frame holds.
    pub fn total(self) -> Option<usize> {
        (self.total > 0).then_some(self.total)
    }
}

/// A running study. Dropping this does not stop it.
///
/// ```no_run
/// # let (_, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// let mut study = profiler.study(tracing_vulkan::study::Request::new())?;
/// // In each frame from then on:
/// match study.poll() {
///     Some(results) => println!("{} rows", results?.rows().len()),
///     None => println!("{} frames measured", study.progress().done()),
/// }
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[derive(Debug)]
pub struct Study {
    shared: Arc<Shared>,
    events: Sender<Event>,
    result: Mutex<Receiver<Result<Results, Error>>>,
}

impl Study {
    /// How far it has come.
    pub fn progress(&self) -> Progress {
        Progress {
            done: self.shared.done.load(Relaxed),
            total: self.shared.total.load(Relaxed),
        }
    }

    /// Stops it. Its result is then [`Error::Cancelled`], unless it had finished.
    ///
    /// Another study can start once that result has come, which takes no further frame.
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
        // It may have ended already.
        let _ = self.events.send(Event::Cancelled);
    }

    /// The result, once, when the study has ended. This never blocks.
    pub fn poll(&mut self) -> Option<Result<Results, Error>> {
        self.result.get_mut().try_recv().ok()
    }

    /// Like [`poll`](Self::poll), but waits. The application must go on rendering meanwhile.
    pub fn wait(&mut self, timeout: Duration) -> Option<Result<Results, Error>> {
        self.result.get_mut().recv_timeout(timeout).ok()
    }
}

impl Profiler {
    /// The device that ran the latest frame's first zone, or else the oldest one.
    fn studied_device(&self) -> Result<Arc<Device>, Error> {
        let queue = self
            .latest_frame()
            .and_then(|frame| Some(frame.queues().next()?.id()));
        intercept::device_of(self.shared(), queue).ok_or_else(|| {
            Error::Study(
                "no device is watched; create one from the entry that `Profiler::watch` returns"
                    .into(),
            )
        })
    }

    /// The metrics that a study can take on the device. This may load a counter library.
    ///
    /// # Errors
    ///
    /// If no device is watched.
    pub fn metrics(&self) -> Result<Vec<Metric>, Error> {
        Ok(choice::offered(
            &self.studied_device()?.gpu,
            &Request::new(),
        ))
    }

    /// The most frames that a study would measure, if frames stay like the latest one.
    ///
    /// A few more pass while it waits for results, and single draws and dispatches outside every
    /// zone are not counted. With no timed frame yet, it assumes `max_zones` zones. This may load a
    /// counter library.
    ///
    /// # Errors
    ///
    /// If no device is watched, or the request is invalid.
    pub fn frames_needed(&self, request: &Request) -> Result<usize, Error> {
        request.check()?;
        let choice = Choice::new(&self.studied_device()?.gpu, request);
        let cap = request.max_zones.min(1 << 20);
        let (targets, levels) = self
            .latest_frame()
            .map_or((cap, cap), |frame| count_targets(&frame, request));
        Ok(choice.most_frames(targets.min(cap), levels.min(cap)) * request.repeats)
    }

    /// Starts a study, which takes one measurement in each of the frames to come.
    ///
    /// It runs even while paused. Its frames reach the sinks without zones, marked as not fully
    /// timed. With several devices, it is about the one that ran the latest frame's first zone.
    ///
    /// # Errors
    ///
    /// If no device is watched, another study is running on it, or the request is invalid.
    pub fn study(&self, mut request: Request) -> Result<Study, Error> {
        request.check()?;
        let device = self.studied_device()?;
        let (events, inbox) = mpsc::channel();
        let running =
            Running::start(&device, events.clone(), request.commands).ok_or_else(|| {
                Error::Study("another study is running; wait for it, or cancel it".into())
            })?;
        let (shared, (answer, result)) = (Arc::<Shared>::default(), mpsc::channel());
        let (own, health) = (shared.clone(), device.profiler.health.clone());
        let thread = spawn_own_thread("gpu-study", &device.profiler.health.clone(), move || {
            let mut frames = Frames {
                running: &running,
                events: &inbox,
                shared: &own,
                gathered: Default::default(),
                taken: 0,
            };
            let mut result =
                caught(|| run::run(&device.gpu, &request, &mut frames)).and_then(|result| result);
            drop(running);
            // The results matter more than a panic in what was to be done with them.
            if let Ok(results) = &mut result {
                own.done.store(own.total.load(Relaxed), Relaxed);
                for finish in request.finishers.drain(..) {
                    if let Err(error) = caught(|| health.with_dispatch(|| finish(results))) {
                        results.notes.push(error.to_string());
                    }
                }
            }
            if let Some(done) = request.callback.take() {
                let _ = caught(|| health.with_dispatch(|| done(&result)));
            }
            // Nobody may be polling.
            let _ = answer.send(result);
        });
        thread.ok_or_else(|| {
            Error::Study("its thread could not be started; raise the thread limit".into())
        })?;
        Ok(Study {
            shared,
            events,
            result: Mutex::new(result),
        })
    }
}

fn caught<R>(run: impl FnOnce() -> R) -> Result<R, Error> {
    catch_unwind(AssertUnwindSafe(run))
        .map_err(|panic| Error::Study(format!("it panicked: {}", panic_text(&*panic))))
}

/// How many of a frame's zones and commands the request picks, and on how many levels.
fn count_targets(frame: &Frame, request: &Request) -> (usize, usize) {
    let (mut targets, mut depths) = (0, Vec::new());
    for zone in frame
        .zones()
        .filter(|zone| request.picks(&zone.path(), zone.depth()))
    {
        let work = zone.own_work();
        let commands =
            work.draws() + work.indirect_draws() + work.dispatches() + work.indirect_dispatches();
        targets += 1 + usize::from(request.commands) * commands as usize;
        depths.push(zone.depth());
    }
    depths.sort_unstable();
    depths.dedup();
    (targets, depths.len() + usize::from(request.commands))
}
