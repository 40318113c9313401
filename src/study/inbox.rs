//! Carries what the resolver observes to the study's thread, in bounded memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};

use super::observed::Observed;
use super::status::StudyStatus;
use crate::model::Error;

/// While more than this waits for the study's thread, further frames are not studied.
const MAX_QUEUED_BYTES: usize = 128 << 20;
/// A study fails if the frames that have not ended hold more than this.
const MAX_GATHERED_BYTES: usize = 256 << 20;

/// What the study's thread hears of.
pub(super) enum StudyMessage {
    Submission {
        frame: u64,
        /// `None` if there was no room for it.
        observed: Option<Observed>,
        bytes: usize,
    },
    /// All of this frame's submissions have been sent, unless it is not `whole`.
    Frame {
        index: u64,
        whole: bool,
        untimed: bool,
    },
    Cancelled,
    DeviceGone,
}

/// The sending end of an [`Inbox`].
#[derive(Clone, Debug)]
pub(super) struct StudySender {
    messages: Sender<StudyMessage>,
    queued_bytes: Arc<AtomicUsize>,
}

impl StudySender {
    /// Returns whether the study's thread still exists.
    pub(super) fn send(&self, message: StudyMessage) -> bool {
        self.messages.send(message).is_ok()
    }

    pub(super) fn send_submission(&self, frame: u64, observe: impl FnOnce() -> Observed) {
        let observed = (self.queued_bytes.load(Relaxed) <= MAX_QUEUED_BYTES).then(observe);
        let bytes = observed.as_ref().map_or(0, Observed::heap_bytes);
        self.queued_bytes.fetch_add(bytes, Relaxed);
        self.send(StudyMessage::Submission {
            frame,
            observed,
            bytes,
        });
    }
}

/// The submissions of one frame that have come so far.
#[derive(Default)]
struct Gathered {
    submissions: Vec<Observed>,
    bytes: usize,
    lacks_some: bool,
}

/// Puts submissions together into frames, on the study's thread.
pub(super) struct Inbox {
    messages: Receiver<StudyMessage>,
    queued_bytes: Arc<AtomicUsize>,
    gathered: BTreeMap<u64, Gathered>,
}

impl Inbox {
    pub(super) fn new() -> (StudySender, Self) {
        let (messages, received) = mpsc::channel();
        let sender = StudySender {
            messages,
            queued_bytes: Arc::default(),
        };
        let inbox = Self {
            messages: received,
            queued_bytes: sender.queued_bytes.clone(),
            gathered: BTreeMap::new(),
        };
        (sender, inbox)
    }

    /// The next frame's index, whether it ran an untimed recording, and what it holds. A frame
    /// that is not whole holds nothing.
    pub(super) fn next_frame(
        &mut self,
        status: &StudyStatus,
    ) -> Result<(u64, bool, Observed), Error> {
        loop {
            if status.is_cancelled() {
                return Err(Error::Cancelled);
            }
            match self.messages.recv() {
                Ok(StudyMessage::Submission {
                    frame,
                    observed,
                    bytes,
                }) => {
                    self.gather(frame, observed, bytes)?;
                }
                Ok(StudyMessage::Frame {
                    index,
                    whole,
                    untimed,
                }) => {
                    return Ok((index, untimed, self.take_frame(index, whole)));
                }
                Ok(StudyMessage::Cancelled) => return Err(Error::Cancelled),
                Ok(StudyMessage::DeviceGone) | Err(_) => {
                    return Err(Error::Study(Error::DEVICE_GONE.into()));
                }
            }
        }
    }

    fn gather(
        &mut self,
        frame: u64,
        observed: Option<Observed>,
        bytes: usize,
    ) -> Result<(), Error> {
        self.queued_bytes.fetch_sub(bytes, Relaxed);
        let gathered = self.gathered.entry(frame).or_default();
        gathered.bytes += bytes;
        gathered.lacks_some |= observed.is_none();
        gathered.submissions.extend(observed);
        if self.gathered.values().map(|it| it.bytes).sum::<usize>() > MAX_GATHERED_BYTES {
            return Err(Error::Study(format!(
                "unfinished frames hold over {} MiB of zones and fields; end frames while it \
                 runs, or give spans shorter fields",
                MAX_GATHERED_BYTES >> 20
            )));
        }
        Ok(())
    }

    fn take_frame(&mut self, index: u64, is_whole: bool) -> Observed {
        let gathered = (self.gathered.remove(&index)).filter(|it| is_whole && !it.lacks_some);
        self.gathered.retain(|&frame, _| frame > index);
        let mut submissions = gathered.unwrap_or_default().submissions;
        submissions.sort_by_key(|it| it.primaries.first().map(|primary| primary.queue.id));
        let mut frame = Observed::default();
        submissions.into_iter().for_each(|it| frame.append(it));
        frame
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::observed::ObservedZone;

    /// One zone whose name has room for this many bytes.
    fn submission(bytes: usize) -> Observed {
        let zone = ObservedZone {
            name: String::with_capacity(bytes),
            ..ObservedZone::default()
        };
        Observed {
            primaries: Vec::new(),
            nodes: vec![zone],
        }
    }

    #[test]
    fn a_busy_study_misses_whole_frames_past_its_bytes_and_then_gets_them_again() {
        let (sender, mut inbox) = Inbox::new();
        let send = |index, sizes: &[usize]| {
            for &bytes in sizes {
                sender.send_submission(index, || submission(bytes));
            }
            sender.send(StudyMessage::Frame {
                index,
                whole: true,
                untimed: false,
            });
        };
        let mut zones = || {
            inbox
                .next_frame(&StudyStatus::default())
                .unwrap()
                .2
                .nodes
                .len()
        };
        send(0, &[1, 1]);
        send(1, &[MAX_QUEUED_BYTES, 1]);
        send(2, &[1]);
        assert_eq!([zones(), zones(), zones()], [2, 0, 0]);
        send(3, &[1, 1]);
        assert_eq!(zones(), 2);
    }
}
