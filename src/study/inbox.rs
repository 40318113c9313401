//! Carries what the resolver observes to the study's thread, in bounded memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};

use super::observed::Observed;
use super::status::StudyStatus;
use crate::model::Error;

/// While more than this waits for the study's thread, further frames are not studied.
const MAX_QUEUED_BYTES: usize = 128 << 20;
/// Past this many, messages are dropped, and the study fails once its thread reads again.
const MAX_QUEUED_MESSAGES: usize = (64 << 20) / size_of::<StudyMessage>();
/// The frames that wait for their end or for the GPU hold at most this. Further frames are not
/// studied, and a study fails if one frame alone holds more.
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

/// What waits in the channel.
#[derive(Debug, Default)]
struct Backlog {
    bytes: AtomicUsize,
    messages: AtomicUsize,
    has_overflowed: AtomicBool,
}

/// The sending end of an [`Inbox`].
#[derive(Clone, Debug)]
pub(super) struct StudySender {
    messages: Sender<StudyMessage>,
    backlog: Arc<Backlog>,
}

impl StudySender {
    /// Returns whether the study goes on.
    pub(super) fn send(&self, message: StudyMessage) -> bool {
        if self.backlog.messages.load(Relaxed) >= MAX_QUEUED_MESSAGES {
            // The last message to go in wakes the thread, which then sees the overflow.
            if self.backlog.has_overflowed.swap(true, Relaxed) {
                return false;
            }
        }
        self.backlog.messages.fetch_add(1, Relaxed);
        self.messages.send(message).is_ok()
    }

    pub(super) fn send_submission(&self, frame: u64, observe: impl FnOnce() -> Observed) {
        let observed = (self.backlog.bytes.load(Relaxed) <= MAX_QUEUED_BYTES).then(observe);
        let bytes = observed.as_ref().map_or(0, Observed::heap_bytes);
        self.backlog.bytes.fetch_add(bytes, Relaxed);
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
    /// Empty if it lacks some.
    submissions: Vec<Observed>,
    bytes: usize,
    lacks_some: bool,
}

/// Puts submissions together into frames, on the study's thread.
pub(super) struct Inbox {
    messages: Receiver<StudyMessage>,
    backlog: Arc<Backlog>,
    gathered: BTreeMap<u64, Gathered>,
    /// How many frames there was no room for.
    pub missed_frames: usize,
}

impl Inbox {
    pub(super) fn new() -> (StudySender, Self) {
        let (messages, received) = mpsc::channel();
        let sender = StudySender {
            messages,
            backlog: Arc::default(),
        };
        let inbox = Self {
            messages: received,
            backlog: sender.backlog.clone(),
            gathered: BTreeMap::new(),
            missed_frames: 0,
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
            let message = self.messages.recv();
            if self.backlog.has_overflowed.load(Relaxed) {
                return Err(Error::Study(format!(
                    "it fell {MAX_QUEUED_MESSAGES} submits and frames behind the program; submit \
                     less often while it runs, or ask for fewer metrics"
                )));
            }
            self.backlog.messages.fetch_sub(1, Relaxed);
            match message {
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
        self.backlog.bytes.fetch_sub(bytes, Relaxed);
        let kept = self.gathered.values().filter(|it| !it.lacks_some);
        let has_room = kept.map(|it| it.bytes).sum::<usize>() + bytes <= MAX_GATHERED_BYTES;
        let gathered = self.gathered.entry(frame).or_default();
        gathered.bytes += bytes;
        if gathered.bytes > MAX_GATHERED_BYTES {
            return Err(Error::Study(format!(
                "one frame holds over {} MiB of zones and fields; end frames while it runs, or \
                 give spans shorter fields",
                MAX_GATHERED_BYTES >> 20
            )));
        }
        match observed.filter(|_| has_room && !gathered.lacks_some) {
            Some(observed) => gathered.submissions.push(observed),
            None => (gathered.submissions, gathered.lacks_some) = (Vec::new(), true),
        }
        Ok(())
    }

    fn take_frame(&mut self, index: u64, is_whole: bool) -> Observed {
        let gathered = self.gathered.remove(&index).unwrap_or_default();
        self.gathered.retain(|&frame, _| frame > index);
        self.missed_frames += usize::from(gathered.lacks_some);
        let mut submissions = if is_whole {
            gathered.submissions
        } else {
            Vec::new()
        };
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

    fn end(sender: &StudySender, index: u64) {
        sender.send(StudyMessage::Frame {
            index,
            whole: true,
            untimed: false,
        });
    }

    fn zones_of_next(inbox: &mut Inbox) -> usize {
        let (.., frame) = inbox.next_frame(&StudyStatus::default()).unwrap();
        frame.nodes.len()
    }

    #[test]
    fn a_busy_study_misses_whole_frames_past_its_bytes_and_then_gets_them_again() {
        let (sender, mut inbox) = Inbox::new();
        let send = |index, sizes: &[usize]| {
            for &bytes in sizes {
                sender.send_submission(index, || submission(bytes));
            }
            end(&sender, index);
        };
        send(0, &[1, 1]);
        send(1, &[MAX_QUEUED_BYTES, 1]);
        send(2, &[1]);
        assert_eq!([(); 3].map(|()| zones_of_next(&mut inbox)), [2, 0, 0]);
        send(3, &[1, 1]);
        assert_eq!((zones_of_next(&mut inbox), inbox.missed_frames), (2, 2));
    }

    #[test]
    fn a_study_that_stands_still_holds_few_messages_and_then_fails_with_the_reason() {
        let (sender, mut inbox) = Inbox::new();
        for index in 0..=MAX_QUEUED_MESSAGES as u64 {
            end(&sender, index);
            assert_eq!(zones_of_next(&mut inbox), 0);
        }
        (0..MAX_QUEUED_MESSAGES as u64 + 100).for_each(|index| end(&sender, index));
        let error = inbox.next_frame(&StudyStatus::default()).err().unwrap();
        assert!(error.to_string().contains("behind the program"), "{error}");
        assert_eq!(inbox.messages.try_iter().count(), MAX_QUEUED_MESSAGES);
    }

    #[test]
    fn frames_behind_a_slow_one_are_missed_past_their_bytes_and_fail_nothing() {
        let (sender, mut inbox) = Inbox::new();
        for frame in 0..4 {
            let bytes = MAX_GATHERED_BYTES / 2;
            inbox.backlog.bytes.store(bytes, Relaxed);
            inbox.gather(frame, Some(submission(1)), bytes).unwrap();
            // The last has waited so long that it goes out incomplete.
            sender.send(StudyMessage::Frame {
                index: frame,
                whole: frame < 3,
                untimed: false,
            });
        }
        assert_eq!([(); 4].map(|()| zones_of_next(&mut inbox)), [1, 1, 0, 0]);
        assert_eq!(inbox.missed_frames, 2);
    }
}
