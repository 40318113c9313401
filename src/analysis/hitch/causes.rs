//! What the CPU did in a slow frame: the objects that it created, and its waits.

use std::cmp::Reverse;
use std::thread::Thread;
use std::time::Duration;

use crate::analysis::text::{counted, ms};
use crate::model::{Creation, Frame, OneLine};

/// How many creations, and how many waits, are listed.
const LISTED: usize = 8;

/// One line for each of the longest creations, and then for each of the longest waits.
pub(super) fn causes(frame: &Frame) -> Vec<String> {
    let creations = &frame.0.creations;
    let mut longest = Vec::from_iter(&creations.longest);
    longest.sort_by_key(|creation| Reverse(creation.duration));
    let unlisted = longest.split_off(longest.len().min(LISTED));
    let mut lines = Vec::from_iter(longest.into_iter().map(creation));
    if !unlisted.is_empty() {
        let count = counted(unlisted.len() as u64 + creations.others, "more call");
        let time = unlisted.iter().map(|c| c.duration).sum::<Duration>();
        let time = ms(time + creations.others_duration);
        lines.push(format!(
            "{count} that created pipelines, shaders or memory took {time} ms"
        ));
    }
    let mut waits = Vec::from_iter(frame.waits());
    waits.sort_by_key(|wait| Reverse(wait.duration()));
    lines.extend(waits.iter().take(LISTED).map(|wait| {
        let (kind, time) = (wait.kind(), ms(wait.duration()));
        format!("{kind} took {time} ms on {}", thread(wait.thread()))
    }));
    lines
}

pub(super) fn creation(creation: &Creation) -> String {
    let mut line = creation.command.to_owned();
    if !creation.name.is_empty() {
        line += &format!(" `{}`", OneLine(&creation.name));
    }
    let shaders = (!creation.shaders.is_empty()).then(|| OneLine(&creation.shaders).to_string());
    let bytes = (creation.bytes > 0).then(|| counted(creation.bytes, "byte"));
    let details = Vec::from_iter(shaders.into_iter().chain(bytes));
    if !details.is_empty() {
        line += &format!(" ({})", details.join("; "));
    }
    let time = ms(creation.duration);
    format!("{line} took {time} ms on {}", thread(&creation.thread))
}

fn thread(thread: &Thread) -> String {
    match thread.name() {
        Some(name) => format!("thread `{}`", OneLine(name)),
        None => format!("{:?}", thread.id()),
    }
}
