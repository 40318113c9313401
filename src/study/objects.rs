//! The names of pipelines, shaders and render targets, by which a study groups its results.

use std::ffi::CStr;
use std::hash::BuildHasher;
use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::device::chain;
use crate::engine::device::ffi::array;
use crate::engine::extension::NewObject;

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

/// The live objects of one device.
#[derive(Debug, Default)]
pub(crate) struct Objects(RwLock<FxHashMap<(vk::ObjectType, u64), Arc<Object>>>);

impl Objects {
    /// # Safety
    ///
    /// The create info is valid.
    pub(crate) unsafe fn learn(&self, object: NewObject<'_>) {
        // SAFETY: as the caller promises.
        unsafe {
            match object {
                NewObject::ShaderModule(handle, info) => self.insert(handle, module(info)),
                NewObject::ImageView(handle, info) => self.insert(
                    handle,
                    Object::new(String::new(), vec![self.get(info.image)]),
                ),
                NewObject::Framebuffer(handle, info) => {
                    let imageless = info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
                    let views = array(
                        info.p_attachments,
                        if imageless { 0 } else { info.attachment_count },
                    );
                    self.insert(handle, self.attachments(views.iter().copied()));
                }
                NewObject::Pipeline {
                    handle,
                    stages,
                    libraries,
                } => {
                    let linked = libraries
                        .iter()
                        .flat_map(|&library| self.get(library).parts.clone());
                    let shaders = stages.iter().map(|stage| shader(self, stage)).chain(linked);
                    let name = format!("pipeline {:#x}", handle.as_raw());
                    self.insert(handle, Object::new(name, shaders.collect()));
                }
                NewObject::QueryPool(..) => {}
            }
        }
    }

    /// A render target that is made of these views.
    pub(crate) fn attachments(&self, views: impl Iterator<Item = vk::ImageView>) -> Arc<Object> {
        Object::new(String::new(), views.map(|view| self.get(view)).collect())
    }

    fn insert<H: Handle>(&self, handle: H, object: Arc<Object>) {
        self.0.write().insert((H::TYPE, handle.as_raw()), object);
    }

    pub(crate) fn remove(&self, kind: vk::ObjectType, handle: u64) {
        self.0.write().remove(&(kind, handle));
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

/// A shader module goes by its code, as its handle is usually reused at once.
unsafe fn module(info: &vk::ShaderModuleCreateInfo<'_>) -> Arc<Object> {
    // As bytes: drivers put up with the unaligned code that `include_bytes!` gives.
    // SAFETY: the caller promises a valid create info.
    let code = unsafe { array(info.p_code.cast::<u8>(), info.code_size as u32) };
    Object::new(
        format!("shader {:08x}", FxBuildHasher.hash_one(code) as u32),
        Vec::new(),
    )
}

unsafe fn shader(objects: &Objects, stage: &vk::PipelineShaderStageCreateInfo<'_>) -> Arc<Object> {
    // SAFETY: the caller promises a valid stage, whose name is a C string.
    let (inline, entry) = unsafe {
        (
            chain::find(stage.p_next).map(|info| module(info)),
            CStr::from_ptr(stage.p_name).to_string_lossy(),
        )
    };
    let module = inline
        .filter(|_| stage.module.is_null())
        .unwrap_or_else(|| objects.get(stage.module));
    Object::new(
        format!(" ({} {entry})", format!("{:?}", stage.stage).to_lowercase()),
        vec![module],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_is_not_aligned_is_named_like_any_other() {
        let words = [0x0707_0707_u32; 9];
        let name = |offset| {
            let info = vk::ShaderModuleCreateInfo {
                p_code: words.as_ptr().wrapping_byte_add(offset),
                code_size: 32,
                ..Default::default()
            };
            // SAFETY: that many bytes follow.
            unsafe { module(&info) }.name()
        };
        assert_eq!(name(1), name(0));
    }
}
