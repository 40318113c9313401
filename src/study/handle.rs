//! Starts a study, and lets the application follow it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use parking_lot::Mutex;

use super::attach::Studies;
use super::choice::{self, Choice};
use super::device::{RunningStudy, StudyDevice};
use super::frames::FrameRunner;
use super::inbox::{Inbox, StudyMessage, StudySender};
use super::status::StudyStatus;
use super::{Metric, Request, Results, run};
use crate::engine::health::{HealthLog, panic_text};
use crate::engine::threads::spawn_own_thread;
use crate::model::{Error, Frame, NoticeKind};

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
    shared: Arc<StudyStatus>,
    events: StudySender,
    result: Mutex<Answer>,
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
        self.events.send(StudyMessage::Cancelled);
    }

    /// Whether it has ended, so that [`poll`](Self::poll) has the result or has returned it.
    pub fn is_finished(&self) -> bool {
        self.result.lock().has_come()
    }

    /// The result, once, when the study has ended. This never blocks.
    pub fn poll(&mut self) -> Option<Result<Results, Error>> {
        self.wait(Duration::ZERO)
    }

    /// Like [`poll`](Self::poll), but waits. The application must go on rendering meanwhile.
    pub fn wait(&mut self, timeout: Duration) -> Option<Result<Results, Error>> {
        let answer = self.result.get_mut();
        let result = (answer.received.take()).or_else(|| answer.channel.recv_timeout(timeout).ok());
        answer.is_taken |= result.is_some();
        result
    }
}

/// A study's result, on its way to the application.
#[derive(Debug)]
struct Answer {
    channel: Receiver<Result<Results, Error>>,
    received: Option<Result<Results, Error>>,
    is_taken: bool,
}

// An error may hold a sink's own, but a result is only ever moved whole.
impl std::panic::UnwindSafe for Answer {}

impl Answer {
    fn has_come(&mut self) -> bool {
        self.received = self
            .received
            .take()
            .or_else(|| self.channel.try_recv().ok());
        self.is_taken || self.received.is_some()
    }
}

/// The device that ran the latest frame's first zone, or else the oldest one.
fn studied_device(studies: &Studies, latest: Option<&Frame>) -> Result<Arc<StudyDevice>, Error> {
    let queue = latest.and_then(|frame| Some(frame.queues().next()?.id()));
    studies
        .device_of(queue)
        .ok_or_else(|| Error::Study(Error::NO_DEVICE.into()))
}

/// See `Profiler::metrics`.
pub(crate) fn metrics(studies: &Studies, latest: Option<&Frame>) -> Result<Vec<Metric>, Error> {
    Ok(choice::offered(
        &studied_device(studies, latest)?,
        &Request::new(),
    ))
}

/// How many hardware counters the oldest device has, or why it has none.
#[cfg(feature = "_command")]
pub(crate) fn count_counters(studies: &Studies) -> Result<usize, String> {
    let device = studied_device(studies, None).map_err(|error| error.to_string())?;
    Ok(super::counters::open(&device, &Default::default())?
        .list()
        .len())
}

/// See `Profiler::frames_needed`.
pub(crate) fn frames_needed(
    studies: &Studies,
    latest: Option<&Frame>,
    request: &Request,
) -> Result<usize, Error> {
    request.check()?;
    let choice = Choice::new(&studied_device(studies, latest)?, request);
    let cap = request.max_zones.min(1 << 20);
    let (targets, levels) = latest.map_or((cap, cap), |frame| count_targets(frame, request));
    Ok(choice.most_frames(targets.min(cap), levels.min(cap)) * request.repeats)
}

/// See `Profiler::study`.
pub(crate) fn start(
    studies: &Studies,
    latest: Option<&Frame>,
    mut request: Request,
) -> Result<Study, Error> {
    request.check()?;
    let device = studied_device(studies, latest)?;
    let (events, inbox) = Inbox::new();
    let running = RunningStudy::start(&device, events.clone(), request.commands)
        .ok_or_else(|| Error::Study(Error::BUSY.into()))?;
    let (shared, (answer, result)) = (Arc::<StudyStatus>::default(), mpsc::channel());
    let (own, health) = (shared.clone(), device.raw.health.clone());
    let thread = spawn_own_thread("gpu-study", &device.raw.health.clone(), move || {
        let mut frames = FrameRunner {
            running: &running,
            inbox,
            shared: &own,
            taken: 0,
            give_ups: 0,
        };
        let mut result = catch_unwind(AssertUnwindSafe(|| {
            run::run(&device, &request, &mut frames)
        }))
        .unwrap_or_else(|panic| {
            health.report_panic("a study", &*panic);
            Err(panicked(&*panic))
        });
        drop(frames);
        drop(running);
        // The results matter more than a panic in what was to be done with them.
        if let Ok(results) = &mut result {
            own.done.store(own.total.load(Relaxed), Relaxed);
            for finish in request.finishers.drain(..) {
                if let Err(error) = hand_over(&health, || finish(results)) {
                    results.notes.push(error.to_string());
                }
            }
        }
        if let Some(done) = request.callback.take() {
            let _ = hand_over(&health, || done(&result));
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
        result: Mutex::new(Answer {
            channel: result,
            received: None,
            is_taken: false,
        }),
    })
}

fn panicked(panic: &(dyn Any + Send)) -> Error {
    Error::Study(format!("it panicked: {}", panic_text(panic)))
}

/// Runs a receiver of the results. It may be the application's code, so its panic is not listed
/// as a bug of the profiler's.
fn hand_over(health: &HealthLog, receive: impl FnOnce()) -> Result<(), Error> {
    catch_unwind(AssertUnwindSafe(|| health.with_dispatch(receive))).map_err(|panic| {
        let text = panic_text(&*panic);
        let message = format!("a receiver of a study's results panicked: {text}");
        health.notice(NoticeKind::Sink, message);
        panicked(&*panic)
    })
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
