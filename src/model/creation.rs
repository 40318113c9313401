//! The calls that usually cause stutter: those that create pipelines, shaders and device memory.

#![cfg_attr(not(feature = "reports"), allow(dead_code))]

use std::thread::Thread;
use std::time::{Duration, Instant};

/// One such call. It belongs to the frame in which it returned.
#[derive(Clone, Debug)]
pub(crate) struct Creation {
    pub command: &'static str,
    pub thread: Thread,
    /// Rust's name for it, or else the system's.
    pub thread_name: Option<String>,
    pub start: Instant,
    pub duration: Duration,
    /// The type and the handle of the first object that it made.
    pub object: (i32, u64),
    /// That object's debug name, if it got one in the same frame.
    pub name: String,
    /// The names of a pipeline's shaders.
    pub shaders: String,
    /// The size of the memory, or of the shaders' code. It is 0 if unknown.
    pub bytes: u64,
}

/// A frame's longest creations, and the sum of the rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Creations {
    pub longest: Vec<Creation>,
    pub others: u64,
    pub others_duration: Duration,
}

impl Creations {
    const MAX_KEPT: usize = 64;

    pub(crate) fn push(&mut self, mut creation: Creation) {
        if self.longest.len() < Self::MAX_KEPT {
            return self.longest.push(creation);
        }
        if let Some(shortest) = self.longest.iter_mut().min_by_key(|kept| kept.duration)
            && shortest.duration < creation.duration
        {
            std::mem::swap(shortest, &mut creation);
        }
        self.others += 1;
        self.others_duration += creation.duration;
    }

    pub(crate) fn name(&mut self, object: (i32, u64), name: &str) {
        // A handle may be reused once its object is destroyed.
        let alike = self.longest.iter_mut().filter(|c| c.object == object);
        if let Some(newest) = alike.max_by_key(|creation| creation.start) {
            name.clone_into(&mut newest.name);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let texts = self.longest.iter().map(|c| c.name.len() + c.shaders.len());
        size_of_val(&*self.longest) + texts.sum::<usize>()
    }
}
