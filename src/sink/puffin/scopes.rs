//! puffin's table of names, which viewers keep for ever and which must therefore be bounded.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::sync::{Arc, mpsc};

use puffin::{GlobalProfiler, ScopeCollection, ScopeDetails, ScopeId, StreamInfoRef, ThreadInfo};
use rustc_hash::FxHashMap;

use crate::model::{Callsite, CallsiteIndex, PackedFields, UNZONED};

/// How many run-time names get a scope of their own. Further names become text on the scope of
/// their callsite.
pub(super) const MAX_NAMES: usize = 16_384;
const MAX_NAME_LEN: usize = 256;
/// puffin truncates a scope's text to this many bytes.
const MAX_TEXT_LEN: usize = 127;

/// A span and its zone get different scopes, so that puffin's statistics do not mix them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Cpu,
    Gpu,
}

/// The scopes of one callsite: one under its static name, and one for each run-time name.
#[derive(Default)]
struct CallsiteScopes {
    plain: Option<ScopeId>,
    named: HashMap<Box<str>, ScopeId>,
}

/// Gives spans and zones their puffin scope ids, and registers each new one in the table.
#[derive(Default)]
pub(super) struct ScopeRegistry {
    pub table: ScopeTable,
    callsites: FxHashMap<(Side, Option<CallsiteIndex>), CallsiteScopes>,
    names: usize,
    unzoned: Option<ScopeId>,
}

impl ScopeRegistry {
    pub(super) fn unzoned(&mut self) -> ScopeId {
        let details = || ScopeDetails::from_scope_name(UNZONED).with_function_name("GPU");
        *self
            .unzoned
            .get_or_insert_with(|| self.table.add(details()))
    }

    /// The scope of a span or a zone, and its text.
    pub(super) fn of(
        &mut self,
        side: Side,
        callsite: Option<Callsite>,
        packed_fields: PackedFields<'_>,
        mut text: ScopeText,
    ) -> (ScopeId, ScopeText) {
        let key = (side, callsite.map(|callsite| callsite.index()));
        let scopes = self.callsites.entry(key).or_default();
        let mut add = |name: &str| self.table.add(details(side, callsite, name));

        // puffin draws no scope whose name is empty.
        let name = packed_fields.dynamic_name().filter(|name| !name.is_empty());
        let named = name.and_then(|name| {
            let name = &name[..name.floor_char_boundary(MAX_NAME_LEN)];
            if let Some(&id) = scopes.named.get(name) {
                return Some(id);
            }
            if self.names == MAX_NAMES {
                text.add(name);
                return None;
            }
            self.names += 1;
            Some(*scopes.named.entry(name.into()).or_insert(add(name)))
        });
        let plain = || add(callsite.map_or("label", |callsite| callsite.name()));
        let id = named.unwrap_or_else(|| *scopes.plain.get_or_insert_with(plain));

        for (field, value) in packed_fields.fields(callsite) {
            text.add(format_args!("{field}={value}"));
        }
        (id, text)
    }
}

fn details(side: Side, callsite: Option<Callsite>, name: &str) -> ScopeDetails {
    let target = callsite.map_or("label", |callsite| callsite.target());
    ScopeDetails::from_scope_name(name.to_owned())
        .with_function_name(match side {
            Side::Cpu => target.to_owned(),
            Side::Gpu => format!("GPU: {target}"),
        })
        .with_file(callsite.and_then(|c| c.file()).unwrap_or_default())
        .with_line_nr(callsite.and_then(|c| c.line()).unwrap_or_default())
}

/// The name and source location of every scope id, ours and the application's.
#[derive(Default)]
pub(super) struct ScopeTable {
    pub all: ScopeCollection,
    /// The scopes that no frame has carried yet.
    pub new: Vec<Arc<ScopeDetails>>,
}

impl ScopeTable {
    pub(super) fn insert(&mut self, details: Arc<ScopeDetails>) {
        let before = self.all.scopes_by_id().len();
        let details = self.all.insert(details);
        if self.all.scopes_by_id().len() > before {
            self.new.push(details);
        }
    }

    /// Registers a scope. Only a `GlobalProfiler` can make a scope id, and it merges scopes of one
    /// name, so each scope goes through a temporary profiler of its own.
    pub(super) fn add(&mut self, details: ScopeDetails) -> ScopeId {
        let mut profiler = GlobalProfiler::default();
        let (sender, frames) = mpsc::channel();
        profiler.add_sink(Box::new(move |frame| drop(sender.send(frame))));
        let id = profiler.register_user_scopes(&[details])[0];
        let lane = ThreadInfo {
            start_time_ns: None,
            name: String::new(),
        };
        // puffin delivers a frame, and with it the scope's details, only if it has a stream.
        let not_empty = StreamInfoRef {
            stream: &[],
            num_scopes: 0,
            depth: 0,
            range_ns: (0, 0),
        };
        profiler.report_user_scopes(lane, &not_empty);
        profiler.new_frame();
        for frame in frames.try_iter() {
            frame
                .scope_delta
                .iter()
                .for_each(|d| self.insert(d.clone()));
        }
        id
    }
}

/// What a viewer shows after a scope's name: a list, truncated to the length that puffin keeps.
#[derive(Clone, Default)]
pub(super) struct ScopeText(pub String);

impl ScopeText {
    pub(super) fn add(&mut self, item: impl fmt::Display) {
        let separator = if self.0.is_empty() { "" } else { ", " };
        // An error only says that the text is full.
        let _ = write!(self, "{separator}{item}");
    }
}

impl Write for ScopeText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(MAX_TEXT_LEN.saturating_sub(self.0.len()));
        self.0.push_str(&text[..fits]);
        (fits == text.len()).then_some(()).ok_or(fmt::Error)
    }
}
