//! The application's pipelines, shaders and render targets. Automatic zones are named after them,
//! and a study groups its results by them.

mod spirv;
mod title;

use std::ffi::CString;
use std::hash::BuildHasher;
use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::device::chain;
use crate::engine::device::ffi::{array, string};

pub(crate) use self::title::Title;

/// An object that the application has just created.
#[derive(Clone, Copy)]
pub(crate) enum NewObject<'a> {
    QueryPool(vk::QueryPool, &'a vk::QueryPoolCreateInfo<'a>),
    ShaderModule(vk::ShaderModule, &'a vk::ShaderModuleCreateInfo<'a>),
    Shader(vk::ShaderEXT, &'a vk::ShaderCreateInfoEXT<'a>),
    ImageView(vk::ImageView, &'a vk::ImageViewCreateInfo<'a>),
    Framebuffer(vk::Framebuffer, &'a vk::FramebufferCreateInfo<'a>),
    Pipeline {
        handle: vk::Pipeline,
        /// Without those that Vulkan ignores.
        stages: &'a [vk::PipelineShaderStageCreateInfo<'a>],
        libraries: &'a [vk::Pipeline],
        /// Vulkan then ignores each stage's module and chained code, which may be gone.
        from_binaries: bool,
    },
}

/// One of the application's objects. It outlives its handle for as long as another is made of it.
#[derive(Debug)]
pub(crate) struct Object {
    debug_name: Mutex<String>,
    description: Description,
    /// A pipeline's shaders, a framebuffer's views, or a view's image.
    pub parts: Vec<Arc<Object>>,
}

/// What an object is called with no debug name. It becomes text only when it is shown.
#[derive(Debug)]
enum Description {
    Handle(vk::ObjectType, u64),
    /// The hash of a module's code, and the name that its debug instructions give. A study groups
    /// shaders by [`Object::name`], so that shows all of the hash's bits.
    Code(u64, String),
    /// An image view goes by its image's name, and in a title, failing that, by its format.
    View(vk::Format),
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
            Description::Code(hash, _) => format!("shader {hash:016x}"),
            Description::Parts | Description::View(_) => self.names_of_parts(),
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
#[derive(Debug)]
pub(crate) struct Objects {
    all: RwLock<FxHashMap<(vk::ObjectType, u64), Arc<Object>>>,
    /// These go with their swapchain, and never pass through `vkDestroyImage`.
    swapchain_images: Mutex<FxHashMap<vk::Image, vk::SwapchainKHR>>,
    /// Whether shaders' code is searched for names.
    reads_code: bool,
}

impl Objects {
    pub(crate) fn new(reads_code: bool) -> Self {
        Self {
            all: RwLock::default(),
            swapchain_images: Mutex::default(),
            reads_code,
        }
    }

    /// # Safety
    ///
    /// The create info is valid.
    pub(crate) unsafe fn learn(&self, object: NewObject<'_>) {
        // SAFETY: as the caller promises.
        unsafe {
            match object {
                NewObject::ShaderModule(handle, info) => self.insert(handle, self.module(info)),
                NewObject::Shader(handle, info) => {
                    let entry = match info.code_type {
                        vk::ShaderCodeTypeEXT::SPIRV => string(info.p_name),
                        _ => c"main",
                    };
                    let code = self.code(array(info.p_code.cast(), info.code_size as u32));
                    let stage = Description::Stage(info.stage, entry.to_owned());
                    self.insert(handle, Object::new(stage, vec![code]));
                }
                NewObject::ImageView(handle, info) => self.insert(
                    handle,
                    Object::new(Description::View(info.format), vec![self.get(info.image)]),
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
        self.all.write().insert((H::TYPE, handle.as_raw()), object);
    }

    pub(crate) fn remove(&self, kind: vk::ObjectType, handle: u64) {
        self.all.write().remove(&(kind, handle));
    }

    pub(crate) fn add_images_of(&self, swapchain: vk::SwapchainKHR, images: &[vk::Image]) {
        (self.swapchain_images.lock()).extend(images.iter().map(|&image| (image, swapchain)));
    }

    pub(crate) fn remove_images_of(&self, swapchain: vk::SwapchainKHR) {
        let mut images = self.swapchain_images.lock();
        for (image, _) in images.extract_if(|_, owner| *owner == swapchain) {
            self.remove(vk::ObjectType::IMAGE, image.as_raw());
        }
    }

    /// An object that we have not met goes by its type and handle, until it is named.
    pub(crate) fn get<H: Handle>(&self, handle: H) -> Arc<Object> {
        self.find(H::TYPE, handle.as_raw())
    }

    pub(crate) fn find(&self, kind: vk::ObjectType, handle: u64) -> Arc<Object> {
        if let Some(object) = self.all.read().get(&(kind, handle)) {
            return object.clone();
        }
        let new = || Object::new(Description::Handle(kind, handle), Vec::new());
        self.all
            .write()
            .entry((kind, handle))
            .or_insert_with(new)
            .clone()
    }

    pub(crate) fn rename(&self, kind: vk::ObjectType, handle: u64, name: &str) {
        use vk::ObjectType as Type;
        // A name is kept only for the types whose `vkDestroy*` is wrapped, which removes it again.
        if matches!(
            kind,
            Type::PIPELINE
                | Type::SHADER_MODULE
                | Type::SHADER_EXT
                | Type::IMAGE
                | Type::IMAGE_VIEW
                | Type::FRAMEBUFFER
        ) {
            name.clone_into(&mut self.find(kind, handle).debug_name.lock());
        }
    }

    unsafe fn module(&self, info: &vk::ShaderModuleCreateInfo<'_>) -> Arc<Object> {
        // As bytes: drivers put up with the unaligned code that `include_bytes!` gives.
        // SAFETY: the caller promises a valid create info.
        self.code(unsafe { array(info.p_code.cast(), info.code_size as u32) })
    }

    /// A shader goes by its code, as its module's handle is usually reused at once.
    ///
    /// The hash cannot wait for a study: the code is readable only during this call, and keeping a
    /// copy would cost more than hashing it.
    fn code(&self, code: &[u8]) -> Arc<Object> {
        let name = self.reads_code.then(|| spirv::name(code)).flatten();
        let hash = FxBuildHasher.hash_one(code);
        Object::new(
            Description::Code(hash, name.unwrap_or_default()),
            Vec::new(),
        )
    }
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
        && let Some(inline) = unsafe { chain::find(stage.p_next).map(|info| objects.module(info)) }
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
            unsafe { Objects::new(true).module(&info) }.name()
        };
        assert_eq!(name(1), name(0));
    }

    #[test]
    fn the_names_of_a_swapchains_images_go_with_it() {
        let objects = Objects::new(false);
        for raw in [1, 2] {
            objects.add_images_of(Handle::from_raw(raw), &[Handle::from_raw(raw)]);
            objects.rename(vk::ObjectType::IMAGE, raw, "screen");
        }
        objects.remove_images_of(Handle::from_raw(1));
        let name = |raw| objects.get(vk::Image::from_raw(raw)).name();
        assert_eq!([name(1), name(2)], ["image 0x1", "screen"]);
    }

    /// Enough modules that some would share a hash of 32 bits.
    #[test]
    fn modules_that_differ_have_different_names() {
        const MODULES: u32 = 400_000;
        let name = |index: u32| {
            let code = [0x0723_0203, index, 1, 2, index.wrapping_mul(index), 3];
            // SAFETY: the create info points at the code.
            unsafe {
                Objects::new(false).module(&vk::ShaderModuleCreateInfo::default().code(&code))
            }
            .name()
        };
        let names: rustc_hash::FxHashSet<_> = (0..MODULES).map(name).collect();
        assert_eq!(names.len(), MODULES as usize);
    }
}
