//! What other threads hand to the assembler.

use std::collections::VecDeque;
use std::sync::mpsc::Sender;
use std::time::Instant;

use super::sampling::FrameRequest;
use super::verdict::FrameThread;
use super::waits::WaitPiece;
use crate::engine::gaps::Idle;
use crate::model::{Creations, Ending, Frame, SubmissionData};

/// A frame that has ended, and whose submissions may still be running.
#[derive(Debug)]
pub(super) struct EndedFrame {
    pub index: u64,
    pub start: Instant,
    pub end: Instant,
    pub ending: Ending,
    pub untimed: bool,
    /// Zones that were lost before they reached a command buffer.
    pub lost_zones: u64,
    pub submissions: usize,
    pub thread: Option<FrameThread>,
    /// How many of [`Arrivals::waits`] are this frame's.
    pub waits: usize,
    pub dropped_waits: u64,
    pub creations: Creations,
}

/// A submission's work, for the frame in which it was submitted.
#[derive(Debug)]
pub(crate) struct ResolvedSubmission {
    pub frame: u64,
    pub data: Option<SubmissionData>,
    /// What becomes the gaps of `data`.
    pub idle: Vec<Idle>,
    pub lost_zones: u64,
    pub lost_buffers: u64,
}

impl ResolvedSubmission {
    pub(crate) fn lost(frame: u64, lost_zones: u64, lost_buffers: u64) -> Self {
        Self {
            frame,
            data: None,
            idle: Vec::new(),
            lost_zones,
            lost_buffers,
        }
    }
}

/// A call of `flush` that is waiting.
pub(super) struct FlushRequest {
    /// The frames before this one must be delivered.
    pub before: u64,
    pub deadline: Instant,
    /// Gets whether they were, by the deadline.
    pub answer: Sender<bool>,
}

/// Sees each frame on the assembler's thread, until it returns `false`.
pub(crate) type FrameObserver = Box<dyn FnMut(&Frame) -> bool + Send>;

/// What waits for the assembler.
#[derive(Default)]
pub(super) struct Arrivals {
    pub ended: VecDeque<EndedFrame>,
    /// The waits of the ended frames, in order.
    pub waits: VecDeque<WaitPiece>,
    pub resolved: Vec<ResolvedSubmission>,
    pub flushes: Vec<FlushRequest>,
    pub requests: Vec<FrameRequest>,
    pub observers: Vec<FrameObserver>,
}
