//! The names of pipelines, shaders and render targets, by which a study groups its results.

use std::ffi::CString;
use std::hash::BuildHasher;
use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::device::chain;
use crate::engine::device::ffi::{array, string};
use crate::engine::extension::NewObject;

/// One of the application's objects. It outlives its handle for as long as another is made of it.
#[derive(Debug)]
pub(crate) struct Object {
    debug_name: Mutex<String>,
    description: Description,
    /// A pipeline's shaders, a framebuffer's views, or a view's image.
    pub parts: Vec<Arc<Object>>,
}

/// What an object is called with no debug name. Only a study turns it into text.
#[derive(Debug)]
enum Description {
    Handle(vk::ObjectType, u64),
    /// The hash of a module's code. Buckets go by name, so the name holds all of its bits.
    Code(u64),
    /// The names of its parts.
    Parts,
    /// Its module's name, with the stage and the entry point.
    Stage(vk::ShaderStageFlags, CString),
}

impl Object {
    fn new(description: Description, parts: Vec<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            debug_name: Mutex::default(),
            description,
            parts,
        })
    }

    /// Whether both are nameless lists of the same parts, as two passes' attachments may be.
    pub(crate) fn is_made_like(&self, other: &Self) -> bool {
        matches!(self.description, Description::Parts)
            && matches!(other.description, Description::Parts)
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
        match &self.description {
            Description::Handle(kind, handle) => {
                let kind = format!("{kind:?}").to_lowercase().replace('_', " ");
                format!("{kind} {handle:#x}")
            }
            Description::Code(hash) => format!("shader {hash:016x}"),
            Description::Parts => self.names_of_parts(),
            Description::Stage(stage, entry) => {
                let stage = format!("{stage:?}").to_lowercase();
                let (module, entry) = (self.names_of_parts(), entry.to_string_lossy());
                format!("{module} ({stage} {entry})")
            }
        }
    }

    fn names_of_parts(&self) -> String {
        let mut names: Vec<_> = self.parts.iter().map(|part| part.name()).collect();
        // Depth and stencil are usually one image.
        names.dedup();
        names.join(" + ")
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
                    Object::new(Description::Parts, vec![self.get(info.image)]),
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
                    from_binaries,
                } => {
                    let name = || Description::Handle(vk::ObjectType::PIPELINE, handle.as_raw());
                    let binary = from_binaries.then(|| Object::new(name(), Vec::new()));
                    let linked = libraries
                        .iter()
                        .flat_map(|&library| self.get(library).parts.clone());
                    let shaders = stages
                        .iter()
                        .map(|stage| shader(self, stage, binary.clone()))
                        .chain(linked);
                    self.insert(handle, Object::new(name(), shaders.collect()));
                }
                NewObject::QueryPool(..) => {}
            }
        }
    }

    /// A render target that is made of these views.
    pub(crate) fn attachments(&self, views: impl Iterator<Item = vk::ImageView>) -> Arc<Object> {
        Object::new(
            Description::Parts,
            views.map(|view| self.get(view)).collect(),
        )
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
        let new = || Object::new(Description::Handle(kind, handle), Vec::new());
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
///
/// The hash cannot wait for a study: the code is readable only during this call, and keeping a copy
/// would cost more than hashing it.
unsafe fn module(info: &vk::ShaderModuleCreateInfo<'_>) -> Arc<Object> {
    // As bytes: drivers put up with the unaligned code that `include_bytes!` gives.
    // SAFETY: the caller promises a valid create info.
    let code = unsafe { array(info.p_code.cast::<u8>(), info.code_size as u32) };
    Object::new(Description::Code(FxBuildHasher.hash_one(code)), Vec::new())
}

/// `binary` stands for the module of a pipeline that is made from binaries.
unsafe fn shader(
    objects: &Objects,
    stage: &vk::PipelineShaderStageCreateInfo<'_>,
    binary: Option<Arc<Object>>,
) -> Arc<Object> {
    let module = if let Some(pipeline) = binary {
        pipeline
    } else if stage.module.is_null()
        // SAFETY: the caller promises a valid stage, and here Vulkan reads its chained code.
        && let Some(inline) = unsafe { chain::find(stage.p_next).map(|info| module(info)) }
    {
        inline
    } else {
        objects.get(stage.module)
    };
    // SAFETY: the caller promises a valid stage.
    let entry = unsafe { string(stage.p_name) }.to_owned();
    Object::new(Description::Stage(stage.stage, entry), vec![module])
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

    /// Enough modules that some would share a hash of 32 bits.
    #[test]
    fn modules_that_differ_have_different_names() {
        const MODULES: u32 = 400_000;
        let name = |index: u32| {
            let code = [0x0723_0203, index, 1, 2, index.wrapping_mul(index), 3];
            // SAFETY: the create info points at the code.
            unsafe { module(&vk::ShaderModuleCreateInfo::default().code(&code)) }.name()
        };
        let names: rustc_hash::FxHashSet<_> = (0..MODULES).map(name).collect();
        assert_eq!(names.len(), MODULES as usize);
    }
}
