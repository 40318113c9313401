//! Query pools for a study's statistics and counters.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use crate::engine::device::{Cmd, RawDevice};

/// The pools of one device's studies that have not been destroyed yet.
pub(crate) struct OwnPools {
    raw: Arc<RawDevice>,
    handles: Mutex<Vec<vk::QueryPool>>,
}

impl OwnPools {
    pub(crate) fn new(raw: Arc<RawDevice>) -> Arc<Self> {
        let handles = Mutex::default();
        Arc::new(Self { raw, handles })
    }

    /// # Safety
    ///
    /// The device is retired but still exists, and no work uses the pools.
    pub(crate) unsafe fn destroy(&self) {
        for pool in self.handles.lock().drain(..) {
            // SAFETY: as the caller promises.
            unsafe { self.raw.device.destroy_query_pool(pool, None) };
        }
    }
}

/// Destroyed with its last user, or with the device if that comes first.
pub(crate) struct QueryPool {
    owner: Arc<OwnPools>,
    handle: vk::QueryPool,
    kind: vk::QueryType,
    counters: usize,
}

/// One query, which takes a slot for each view.
#[derive(Clone)]
pub(crate) struct Query {
    pub pool: Arc<QueryPool>,
    pub first: u32,
    pub slots: u32,
}

impl QueryPool {
    /// Creates and resets a pool whose queries each give `counters` words.
    ///
    /// The device must have host reset and the features that `info` needs.
    pub(crate) fn new(
        owner: &Arc<OwnPools>,
        info: &vk::QueryPoolCreateInfo<'_>,
        counters: usize,
    ) -> Result<Arc<Self>, String> {
        let create = || {
            // SAFETY: the device is alive, and the caller has checked its features.
            let handle = unsafe { owner.raw.device.create_query_pool(info, None) }?;
            // SAFETY: the pool is new.
            unsafe { owner.raw.reset_queries(handle, 0, info.query_count) };
            owner.handles.lock().push(handle);
            Ok(handle)
        };
        let handle = owner
            .raw
            .while_alive(create)
            .unwrap_or(Err(vk::Result::ERROR_DEVICE_LOST));
        let handle =
            handle.map_err(|error| format!("a query pool could not be created: {error:?}"))?;
        Ok(Arc::new(Self {
            owner: owner.clone(),
            handle,
            kind: info.query_type,
            counters,
        }))
    }

    /// Each slot's words, if they are available. Only the resolver may call this.
    pub(crate) fn read(&self, slots: std::ops::Range<u32>) -> Vec<Option<Vec<u64>>> {
        // A performance query may not be asked for its availability (VUID 09440).
        let flags = match self.kind {
            vk::QueryType::PERFORMANCE_QUERY_KHR => vk::QueryResultFlags::empty(),
            _ => vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY,
        };
        let stride = self.counters + usize::from(!flags.is_empty());
        let mut words = vec![0_u64; slots.len() * stride];
        let device = &self.owner.raw.device;
        // SAFETY: the resolver ends before the device, the slots are reset or written, and there is
        // room.
        let result = unsafe {
            (device.fp_v1_0().get_query_pool_results)(
                device.handle(),
                self.handle,
                slots.start,
                slots.len() as u32,
                size_of_val(&*words),
                words.as_mut_ptr().cast(),
                (stride * size_of::<u64>()) as vk::DeviceSize,
                flags,
            )
        };
        let is_available = |slot: &[u64]| match slot.get(self.counters) {
            Some(&available) => {
                available != 0 && matches!(result, vk::Result::SUCCESS | vk::Result::NOT_READY)
            }
            None => result == vk::Result::SUCCESS,
        };
        words
            .chunks(stride)
            .map(|slot| is_available(slot).then(|| slot[..self.counters].to_vec()))
            .collect()
    }
}

impl Drop for QueryPool {
    fn drop(&mut self) {
        self.owner.raw.while_alive(|| {
            self.owner
                .handles
                .lock()
                .retain(|&pool| pool != self.handle);
            // SAFETY: every recording that names the pool holds it, so none can be pending.
            unsafe { self.owner.raw.device.destroy_query_pool(self.handle, None) };
        });
    }
}

impl Query {
    pub(crate) fn begin(&self, cmd: Cmd<'_>) {
        let flags = vk::QueryControlFlags::empty();
        // SAFETY: see `Cmd::new`. The slots are reset, and are this recording's.
        unsafe {
            self.pool.owner.raw.device.cmd_begin_query(
                cmd.handle(),
                self.pool.handle,
                self.first,
                flags,
            );
        };
    }

    pub(crate) fn end(&self, cmd: Cmd<'_>) {
        // SAFETY: see `Cmd::new`. The query was begun in this command buffer.
        unsafe {
            self.pool
                .owner
                .raw
                .device
                .cmd_end_query(cmd.handle(), self.pool.handle, self.first);
        };
    }

    /// Makes the query ready for another run, once the last has completed.
    pub(crate) fn reset(&self) {
        let raw = &self.pool.owner.raw;
        // SAFETY: the device is alive, and the slots are this query's.
        raw.while_alive(|| unsafe { raw.reset_queries(self.pool.handle, self.first, self.slots) });
    }
}
