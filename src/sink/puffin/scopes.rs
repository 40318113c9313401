//! puffin's table of names, which viewers keep for ever and which must therefore be bounded.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::sync::{Arc, mpsc};

use puffin::{GlobalProfiler, ScopeCollection, ScopeDetails, ScopeId, StreamInfoRef, ThreadInfo};
use rustc_hash::FxHashMap;
use tracing::callsite::Identifier;

use crate::model::{Callsite, PackedFields};

/// Further run-time names become text on the scope of their callsite.
pub(super) const MAX_NAMES: usize = 16_384;
const MAX_NAME_LEN: usize = 256;
/// puffin cuts a scope's text to this.
const MAX_TEXT_LEN: usize = 127;

/// A span and its zone get different scopes, so that puffin's statistics do not mix them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Cpu,
    Gpu,
}

#[derive(Default)]
struct CallsiteScopes {
    plain: Option<ScopeId>,
    named: HashMap<Box<str>, ScopeId>,
}

#[derive(Default)]
pub(super) struct Scopes {
    pub table: Table,
    callsites: FxHashMap<(Side, Option<Identifier>), CallsiteScopes>,
    names: usize,
}

impl Scopes {
    /// The scope of a span or a zone, and its text.
    pub(super) fn of(
        &mut self,
        side: Side,
        callsite: Option<Callsite>,
        packed_fields: PackedFields<'_>,
        mut text: Text,
    ) -> (ScopeId, Text) {
        let key = (side, callsite.map(|callsite| callsite.callsite()));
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

#[derive(Default)]
pub(super) struct Table {
    pub all: ScopeCollection,
    /// The scopes that no frame has carried yet.
    pub new: Vec<Arc<ScopeDetails>>,
}

impl Table {
    pub(super) fn insert(&mut self, details: Arc<ScopeDetails>) {
        let before = self.all.scopes_by_id().len();
        let details = self.all.insert(details);
        if self.all.scopes_by_id().len() > before {
            self.new.push(details);
        }
    }

    /// Only a profiler can give a scope its id, and it merges scopes of one name. So each scope
    /// passes through a profiler of its own.
    pub(super) fn add(&mut self, details: ScopeDetails) -> ScopeId {
        let mut profiler = GlobalProfiler::default();
        let (sender, frames) = mpsc::channel();
        profiler.add_sink(Box::new(move |frame| drop(sender.send(frame))));
        let id = profiler.register_user_scopes(&[details])[0];
        let lane = ThreadInfo {
            start_time_ns: None,
            name: String::new(),
        };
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

/// What a viewer shows after a scope's name: a list, cut to the length that puffin keeps.
#[derive(Clone, Default)]
pub(super) struct Text(pub String);

impl Text {
    pub(super) fn add(&mut self, item: impl fmt::Display) {
        let separator = if self.0.is_empty() { "" } else { ", " };
        // An error only says that the text is full.
        let _ = write!(self, "{separator}{item}");
    }
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(MAX_TEXT_LEN.saturating_sub(self.0.len()));
        self.0.push_str(&text[..fits]);
        (fits == text.len()).then_some(()).ok_or(fmt::Error)
    }
}
