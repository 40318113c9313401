//! The names of pipelines, shaders and render targets, by which a study groups its results.

use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

/// One of the application's objects. It outlives its handle for as long as another is made of it.
#[derive(Debug)]
pub(crate) struct Object {
    debug_name: Mutex<String>,
    /// What it is called with no debug name. If this is empty or starts with a space, it follows
    /// the names of its parts.
    description: String,
    /// A pipeline's shaders, a framebuffer's views, or a view's image.
    pub parts: Vec<Arc<Object>>,
}

impl Object {
    pub(crate) fn new(description: String, parts: Vec<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            debug_name: Mutex::default(),
            description,
            parts,
        })
    }

    /// Whether both are nameless lists of the same parts, as two passes' attachments may be.
    pub(crate) fn is_made_like(&self, other: &Self) -> bool {
        self.description.is_empty()
            && other.description.is_empty()
            && self
                .parts
                .iter()
                .map(Arc::as_ptr)
                .eq(other.parts.iter().map(Arc::as_ptr))
    }

    pub(crate) fn name(&self) -> String {
        let debug_name = self.debug_name.lock().clone();
        if !debug_name.is_empty() {
            return debug_name;
        }
        if self.description.starts_with(|first| first != ' ') {
            return self.description.clone();
        }
        let mut names: Vec<_> = self.parts.iter().map(|part| part.name()).collect();
        // Depth and stencil are usually one image.
        names.dedup();
        names.join(" + ") + &self.description
    }
}

#[derive(Debug, Default)]
pub(crate) struct Objects(RwLock<FxHashMap<(vk::ObjectType, u64), Arc<Object>>>);

impl Objects {
    pub(crate) fn insert<H: Handle>(&self, handle: H, object: Arc<Object>) {
        self.0.write().insert((H::TYPE, handle.as_raw()), object);
    }

    pub(crate) fn remove<H: Handle>(&self, handle: H) {
        self.0.write().remove(&(H::TYPE, handle.as_raw()));
    }

    /// An object that we have not met goes by its type and handle, until it is named.
    pub(crate) fn get<H: Handle>(&self, handle: H) -> Arc<Object> {
        self.find(H::TYPE, handle.as_raw())
    }

    fn find(&self, kind: vk::ObjectType, handle: u64) -> Arc<Object> {
        if let Some(object) = self.0.read().get(&(kind, handle)) {
            return object.clone();
        }
        let new = || {
            Object::new(
                format!(
                    "{} {handle:#x}",
                    format!("{kind:?}").to_lowercase().replace('_', " ")
                ),
                Vec::new(),
            )
        };
        self.0
            .write()
            .entry((kind, handle))
            .or_insert_with(new)
            .clone()
    }

    pub(crate) fn rename(&self, kind: vk::ObjectType, handle: u64, name: &str) {
        use vk::ObjectType as Type;
        // Only those whose destruction is watched.
        if matches!(
            kind,
            Type::PIPELINE
                | Type::SHADER_MODULE
                | Type::IMAGE
                | Type::IMAGE_VIEW
                | Type::FRAMEBUFFER
        ) {
            name.clone_into(&mut self.find(kind, handle).debug_name.lock());
        }
    }
}
