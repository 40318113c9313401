//! Reads a batch's semaphores, and adds the signal of our timeline semaphore.
//!
//! A signal covers all earlier work on its queue, so the last batch of a submit can carry ours.

use std::ffi::c_void;

use ash::vk;

use super::forward::array;
use crate::engine::device::chain;

/// The most signals that a batch has once ours is among them. It keeps them off the heap.
const MAX_SIGNALS: usize = 8;

/// A batch of either generation. The default one is empty, and has room.
pub(super) trait Signalling: Copy + Default {
    /// What the batch points at once it has our signal.
    type Storage: Default;

    fn chain(&mut self) -> &mut *const c_void;

    /// Each semaphore that it waits for, with the value if that is a timeline.
    ///
    /// # Safety
    ///
    /// The batch is valid.
    unsafe fn waits(&self) -> impl Iterator<Item = (vk::Semaphore, u64)>;

    /// The same for those that it signals.
    ///
    /// # Safety
    ///
    /// The batch is valid.
    unsafe fn signals(&self) -> impl Iterator<Item = (vk::Semaphore, u64)>;

    /// Whether `add_signal` can amend it.
    ///
    /// # Safety
    ///
    /// The batch is valid.
    unsafe fn has_room(&self) -> bool;

    /// # Safety
    ///
    /// The batch is valid, and has room or is our own. `storage` stays in place while the batch is used.
    unsafe fn add_signal(
        &mut self,
        storage: &mut Self::Storage,
        semaphore: vk::Semaphore,
        value: u64,
    );
}

pub(super) type PresentId = vk::LatencySubmissionPresentIdNV<'static>;

/// An empty batch to follow these. Low-latency pacing wants it tied to the same present.
///
/// # Safety
///
/// The batches are valid. `storage` stays in place while the result is used.
#[cold]
pub(super) unsafe fn batch_after<B: Signalling>(
    batches: &mut [B],
    storage: &mut Option<PresentId>,
) -> B {
    let mut batch = B::default();
    // SAFETY: as the caller promises.
    let id_of = |batch: &mut B| unsafe { chain::find::<PresentId>(*batch.chain()) };
    if let Some(theirs) = batches.iter_mut().rev().find_map(id_of) {
        let own = storage.insert(PresentId::default().present_id(theirs.present_id));
        *batch.chain() = std::ptr::from_ref(own).cast();
    }
    batch
}

type Values = vk::TimelineSemaphoreSubmitInfo<'static>;

/// Pairs semaphores with their values. Binary ones need none.
fn with_values(
    semaphores: &[vk::Semaphore],
    values: Option<&[u64]>,
) -> impl Iterator<Item = (vk::Semaphore, u64)> {
    let values = values
        .into_iter()
        .flatten()
        .copied()
        .chain(std::iter::repeat(0));
    semaphores.iter().copied().zip(values)
}

impl Signalling for vk::SubmitInfo<'static> {
    type Storage = ([vk::Semaphore; MAX_SIGNALS], [u64; MAX_SIGNALS], Values);

    fn chain(&mut self) -> &mut *const c_void {
        &mut self.p_next
    }

    unsafe fn waits(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: the batch is valid.
        unsafe {
            let values = chain::find::<Values>(self.p_next);
            with_values(
                array(self.p_wait_semaphores, self.wait_semaphore_count),
                values.map(|it| array(it.p_wait_semaphore_values, it.wait_semaphore_value_count)),
            )
        }
    }

    unsafe fn signals(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: the batch is valid.
        unsafe {
            let values = chain::find::<Values>(self.p_next);
            with_values(
                array(self.p_signal_semaphores, self.signal_semaphore_count),
                values.map(|it| {
                    array(
                        it.p_signal_semaphore_values,
                        it.signal_semaphore_value_count,
                    )
                }),
            )
        }
    }

    unsafe fn has_room(&self) -> bool {
        // Any other struct may have an array with an entry for each signal, as a device group's
        // has.
        // SAFETY: the batch is valid.
        let values = unsafe { chain::find::<Values>(self.p_next) };
        let only_values = values.is_some_and(|values| {
            std::ptr::addr_eq(values, self.p_next) && values.p_next.is_null()
        });
        (self.p_next.is_null() || only_values)
            && (self.signal_semaphore_count as usize) < MAX_SIGNALS
    }

    unsafe fn add_signal(
        &mut self,
        storage: &mut Self::Storage,
        semaphore: vk::Semaphore,
        value: u64,
    ) {
        let (semaphores, values, info) = storage;
        let count = self.signal_semaphore_count;
        let own = count as usize;
        // SAFETY: the batch is valid.
        unsafe {
            *info = chain::find(self.p_next).copied().unwrap_or(Values {
                p_next: self.p_next,
                ..Values::default()
            });
            semaphores[..own].copy_from_slice(array(self.p_signal_semaphores, count));
            // With another count every semaphore is binary (VUID 03241), and needs no value.
            if info.signal_semaphore_value_count == count
                && !info.p_signal_semaphore_values.is_null()
            {
                values[..own].copy_from_slice(array(info.p_signal_semaphore_values, count));
            }
        }
        (semaphores[own], values[own]) = (semaphore, value);
        info.signal_semaphore_value_count = count + 1;
        info.p_signal_semaphore_values = values.as_ptr();
        self.signal_semaphore_count = count + 1;
        self.p_signal_semaphores = semaphores.as_ptr();
        self.p_next = std::ptr::from_ref(info).cast();
    }
}

impl Signalling for vk::SubmitInfo2<'static> {
    type Storage = [vk::SemaphoreSubmitInfo<'static>; MAX_SIGNALS];

    fn chain(&mut self) -> &mut *const c_void {
        &mut self.p_next
    }

    unsafe fn waits(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: the batch is valid.
        let infos = unsafe { array(self.p_wait_semaphore_infos, self.wait_semaphore_info_count) };
        infos.iter().map(|info| (info.semaphore, info.value))
    }

    unsafe fn signals(&self) -> impl Iterator<Item = (vk::Semaphore, u64)> {
        // SAFETY: the batch is valid.
        let infos = unsafe {
            array(
                self.p_signal_semaphore_infos,
                self.signal_semaphore_info_count,
            )
        };
        infos.iter().map(|info| (info.semaphore, info.value))
    }

    unsafe fn has_room(&self) -> bool {
        self.p_next.is_null() && (self.signal_semaphore_info_count as usize) < MAX_SIGNALS
    }

    unsafe fn add_signal(
        &mut self,
        storage: &mut Self::Storage,
        semaphore: vk::Semaphore,
        value: u64,
    ) {
        let count = self.signal_semaphore_info_count;
        // SAFETY: the batch is valid.
        let theirs = unsafe { array(self.p_signal_semaphore_infos, count) };
        storage[..theirs.len()].copy_from_slice(theirs);
        storage[theirs.len()] = vk::SemaphoreSubmitInfo::default()
            .semaphore(semaphore)
            .value(value)
            .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
        self.signal_semaphore_info_count = count + 1;
        self.p_signal_semaphore_infos = storage.as_ptr();
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    /// Each semaphore and its value once ours, number 99, is added. `None` if there is no room.
    fn amended(batch: vk::SubmitInfo<'_>) -> Option<Vec<(u64, u64)>> {
        let mut storage = Default::default();
        // SAFETY: what the batch points at outlives this call.
        unsafe {
            let mut batch: vk::SubmitInfo<'static> = std::mem::transmute(batch);
            batch.has_room().then(|| {
                batch.add_signal(&mut storage, vk::Semaphore::from_raw(99), 7);
                let info = chain::find::<Values>(batch.p_next).unwrap();
                let values = array(
                    info.p_signal_semaphore_values,
                    info.signal_semaphore_value_count,
                );
                let semaphores = array(batch.p_signal_semaphores, batch.signal_semaphore_count);
                (semaphores
                    .iter()
                    .map(|it| it.as_raw())
                    .zip(values.iter().copied()))
                .collect()
            })
        }
    }

    #[test]
    fn our_signal_follows_the_applications_own() {
        let semaphores = [vk::Semaphore::from_raw(1)];
        let batch = vk::SubmitInfo::default().signal_semaphores(&semaphores);
        let mut values = Values::default().signal_semaphore_values(&[5]);
        let mut only_waits = Values::default().wait_semaphore_values(&[5]);

        assert_eq!(amended(vk::SubmitInfo::default()).unwrap(), [(99, 7)]);
        assert_eq!(amended(batch).unwrap(), [(1, 0), (99, 7)]);
        assert_eq!(
            amended(batch.push_next(&mut values)).unwrap(),
            [(1, 5), (99, 7)]
        );
        assert_eq!(
            amended(batch.push_next(&mut only_waits)).unwrap(),
            [(1, 0), (99, 7)]
        );
    }

    #[test]
    fn a_batch_with_many_signals_or_another_struct_has_no_room() {
        let (batch, many) = (
            vk::SubmitInfo::default(),
            [vk::Semaphore::null(); MAX_SIGNALS],
        );
        assert!(amended(batch.signal_semaphores(&many[1..])).is_some());
        assert_eq!(amended(batch.signal_semaphores(&many)), None);

        let (mut values, mut group) = (Values::default(), vk::DeviceGroupSubmitInfo::default());
        assert_eq!(
            amended(batch.push_next(&mut group).push_next(&mut values)),
            None
        );
        let (mut values, mut group) = (Values::default(), vk::DeviceGroupSubmitInfo::default());
        assert_eq!(
            amended(batch.push_next(&mut values).push_next(&mut group)),
            None
        );
    }
}
