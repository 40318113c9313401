//! Host-visible memory that the GPU writes into, lent out in pages.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use ash::prelude::VkResult;
use ash::vk;
use parking_lot::Mutex;

use super::{BLOCK, QueryResult, RawDevice};
use crate::model::LossReason;

type Contents = [QueryResult; BLOCK as usize];

const PAGES_PER_BUFFER: usize = 256;

/// Room for the results of one block of queries, or for an extension's own words.
pub(crate) struct Page {
    pub buffer: vk::Buffer,
    pub offset: vk::DeviceSize,
    contents: NonNull<Contents>,
    /// The memory is mapped for as long as this device is alive.
    raw: Arc<RawDevice>,
}

// SAFETY: a page is the only pointer to its part of the mapping, which no thread owns.
unsafe impl Send for Page {}
// SAFETY: through a shared page, the host writes only atomically.
unsafe impl Sync for Page {}

impl Page {
    pub(crate) const WORDS: usize = size_of::<Contents>() / size_of::<u32>();

    /// Lends out the words, which the GPU may be writing. `None` once the device is destroyed.
    pub(crate) fn with_words<R>(
        &self,
        access: impl FnOnce(&[AtomicU32; Self::WORDS]) -> R,
    ) -> Option<R> {
        // SAFETY: the memory is mapped while the device is alive, and is aligned.
        self.raw
            .while_alive(|| access(unsafe { self.contents.cast().as_ref() }))
    }

    /// What the GPU wrote, once the submission that wrote it has completed.
    pub(crate) fn results(&self) -> Contents {
        // SAFETY: the memory is mapped while the device is alive, and any bits are valid.
        let results = self.raw.while_alive(|| unsafe { self.contents.read() });
        results.unwrap_or([[0; 2]; BLOCK as usize])
    }
}

/// All pages of one device.
pub(crate) struct Pages {
    raw: Arc<RawDevice>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    buffers: Vec<(vk::Buffer, vk::DeviceMemory)>,
    free: Vec<Page>,
}

impl Pages {
    pub(crate) fn new(raw: Arc<RawDevice>) -> Self {
        Self {
            raw,
            state: Mutex::default(),
        }
    }

    /// # Safety
    ///
    /// The device is retired but still exists, and all of its work has completed.
    pub(crate) unsafe fn destroy(&self) {
        for (buffer, memory) in std::mem::take(&mut *self.state.lock()).buffers {
            // SAFETY: as the caller promises.
            unsafe {
                self.raw.device.destroy_buffer(buffer, None);
                self.raw.device.free_memory(memory, None);
            }
        }
    }

    /// Lends a page of zeros, so that a result that is never written reads as unavailable.
    pub(crate) fn take(&self) -> Result<Page, LossReason> {
        loop {
            let page = self.state.lock().free.pop();
            match page {
                Some(page) => return Ok(page),
                None => self
                    .raw
                    .check("allocation of a buffer", self.add_buffer())?,
            }
        }
    }

    /// Zeroes pages that the GPU has finished writing.
    pub(crate) fn clear(&self, pages: &mut [Page]) {
        for page in pages {
            // SAFETY: the page is mapped, and neither the GPU nor another thread is using it.
            self.raw
                .while_alive(|| unsafe { page.contents.write_bytes(0, 1) });
        }
    }

    /// Takes back pages that the GPU has finished writing.
    pub(crate) fn give_back(&self, pages: &mut Vec<Page>) {
        self.clear(pages);
        self.give_back_cleared(pages);
    }

    /// Takes back pages that nothing has written since `clear`.
    pub(super) fn give_back_cleared(&self, pages: &mut Vec<Page>) {
        if !pages.is_empty() {
            self.state.lock().free.append(pages);
        }
    }

    #[cold]
    fn add_buffer(&self) -> VkResult<()> {
        let info = vk::BufferCreateInfo::default()
            .size((PAGES_PER_BUFFER * size_of::<Contents>()) as vk::DeviceSize)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: the device is alive. Exclusive sharing is enough, as no queue reads the buffer.
        let buffer = unsafe { self.raw.device.create_buffer(&info, None) }?;
        let mut memory = vk::DeviceMemory::null();
        let start = self
            .back_with_memory(buffer, &mut memory)
            .inspect_err(|_| {
                // SAFETY: nothing has used them, and freeing a null handle does nothing.
                unsafe {
                    self.raw.device.destroy_buffer(buffer, None);
                    self.raw.device.free_memory(memory, None);
                }
            })?;
        // SAFETY: the mapping holds this many pages, and is aligned to at least 64 bytes.
        unsafe { start.write_bytes(0, PAGES_PER_BUFFER) };

        let mut state = self.state.lock();
        state.buffers.push((buffer, memory));
        state.free.extend((0..PAGES_PER_BUFFER).map(|index| Page {
            buffer,
            offset: (index * size_of::<Contents>()) as vk::DeviceSize,
            // SAFETY: the page lies inside the mapping.
            contents: unsafe { start.add(index) },
            raw: self.raw.clone(),
        }));
        Ok(())
    }

    fn back_with_memory(
        &self,
        buffer: vk::Buffer,
        memory: &mut vk::DeviceMemory,
    ) -> VkResult<NonNull<Contents>> {
        use vk::MemoryPropertyFlags as Flags;

        // SAFETY: the buffer was just created on this device.
        let needs = unsafe { self.raw.device.get_buffer_memory_requirements(buffer) };
        let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let find = |wanted: Flags| {
            (0..self.raw.memory.memory_type_count).find(|&index| {
                let flags = self.raw.memory.memory_types[index as usize].property_flags;
                // Device-coherent memory needs a feature that the application may not have.
                needs.memory_type_bits & (1 << index) != 0
                    && flags.contains(wanted)
                    && !flags.contains(Flags::DEVICE_COHERENT_AMD)
            })
        };
        let index = find(coherent | Flags::HOST_CACHED)
            .or_else(|| find(coherent))
            .ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT)?;
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index);
        // SAFETY: the memory suits the buffer, is host-visible, and is mapped once.
        let start = unsafe {
            *memory = self.raw.device.allocate_memory(&info, None)?;
            self.raw.device.bind_buffer_memory(buffer, *memory, 0)?;
            self.raw
                .device
                .map_memory(*memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?
        };
        NonNull::new(start.cast()).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)
    }
}
