//! The static description of a span, copied out of the code that made it.
//!
//! A plug-in's metadata goes away when the plug-in is unloaded, but frames outlive it.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tracing::{Level, Metadata};

use super::fork::Mutex;

/// A callsite that stays valid for as long as the process runs.
pub(crate) type Callsite = &'static CallsiteInfo;

/// Callsites with the same description share one of these, so reloading a plug-in adds none.
#[derive(Debug)]
pub(crate) struct CallsiteInfo {
    index: CallsiteIndex,
    gpu_field: Option<usize>,
    mentions_gpu: bool,
    label: CString,
    description: Arc<Description>,
    /// Public types that hold a callsite promise no more auto traits than `tracing`'s own has.
    like_metadata: PhantomData<&'static Metadata<'static>>,
}

/// Numbers the callsites of the process from 0, with no gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallsiteIndex(u32);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Description {
    name: Box<str>,
    target: Box<str>,
    file: Option<Box<str>>,
    line: Option<u32>,
    level: Level,
    fields: Box<[Box<str>]>,
}

static ALL: boxcar::Vec<CallsiteInfo> = boxcar::Vec::new();
static BY_DESCRIPTION: Mutex<FxHashMap<Arc<Description>, Callsite>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

impl CallsiteInfo {
    /// Allocates and takes a lock, so callers keep the result.
    #[cold]
    pub(crate) fn of(metadata: &Metadata<'_>) -> Callsite {
        let fields = metadata.fields().iter();
        Self::with(Description {
            name: metadata.name().into(),
            target: metadata.target().into(),
            file: metadata.file().map(Into::into),
            line: metadata.line(),
            level: *metadata.level(),
            fields: fields.map(|field| field.name().into()).collect(),
        })
    }

    /// The callsite of the spans that stand for the calls of a Vulkan command.
    #[cold]
    pub(crate) fn of_command(name: &str, fields: &[&str]) -> Callsite {
        Self::with(Description {
            name: name.into(),
            target: "vulkan".into(),
            file: None,
            line: None,
            level: Level::INFO,
            fields: fields.iter().map(|&field| field.into()).collect(),
        })
    }

    /// The callsite of a zone that a test has built. Its name is among its values.
    pub(crate) fn of_built_zone(fields: &[String]) -> Callsite {
        Self::with(Description {
            name: "zone".into(),
            target: "test".into(),
            file: None,
            line: None,
            level: Level::INFO,
            fields: fields.iter().map(|field| field.as_str().into()).collect(),
        })
    }

    fn with(description: Description) -> Callsite {
        let description = Arc::new(description);
        let mut known = BY_DESCRIPTION.lock();
        let new = || {
            let before_nul = description.name.split('\0').next();
            let index = ALL.push_with(|index| Self {
                index: CallsiteIndex(index as u32),
                gpu_field: description.fields.iter().position(|name| &**name == "gpu"),
                mentions_gpu: (description.fields.iter())
                    .any(|name| matches!(&**name, "gpu" | "gpu.name" | "gpu.color")),
                label: CString::new(before_nul.unwrap_or_default()).unwrap_or_default(),
                description: description.clone(),
                like_metadata: PhantomData,
            });
            &ALL[index]
        };
        known.entry(description.clone()).or_insert_with(new)
    }

    #[inline]
    pub(crate) fn index(&self) -> CallsiteIndex {
        self.index
    }

    /// The index of the field named `gpu`.
    #[inline]
    pub(crate) fn gpu_field(&self) -> Option<usize> {
        self.gpu_field
    }

    /// Whether it has `gpu`, or a field that only makes sense with that.
    #[inline]
    pub(crate) fn mentions_gpu(&self) -> bool {
        self.mentions_gpu
    }

    /// The name, as Vulkan takes it.
    #[inline]
    pub(crate) fn label(&self) -> &CStr {
        &self.label
    }

    /// How a message names it.
    pub(crate) fn describe(&self) -> String {
        let file = self.file().unwrap_or("an unknown file");
        format!("`{}` at {file}:{}", self.name(), self.line().unwrap_or(0))
    }

    pub(crate) fn name(&self) -> &str {
        &self.description.name
    }

    pub(crate) fn target(&self) -> &str {
        &self.description.target
    }

    pub(crate) fn file(&self) -> Option<&str> {
        self.description.file.as_deref()
    }

    pub(crate) fn line(&self) -> Option<u32> {
        self.description.line
    }

    pub(crate) fn level(&self) -> Level {
        self.description.level
    }

    pub(crate) fn field_index(&self, name: &str) -> Option<u16> {
        let index = self
            .description
            .fields
            .iter()
            .position(|it| &**it == name)?;
        index.try_into().ok()
    }

    pub(crate) fn field_name(&self, index: u16) -> Option<&str> {
        Some(self.description.fields.get(usize::from(index))?)
    }
}

impl CallsiteIndex {
    pub(crate) fn callsite(self) -> Callsite {
        &ALL[self.0 as usize]
    }

    #[inline]
    pub(crate) fn get(self) -> usize {
        self.0 as usize
    }
}
