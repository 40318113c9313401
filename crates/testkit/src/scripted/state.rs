//! What a driver knows, and the way from a Vulkan call to it.
//!
//! The entry points declare their pointers as references, which have the same ABI.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ash::vk;

use super::clock::{Calibration, Counter, Results};
use super::creation::Creation;
use super::device::Device;
use super::execute::Run;
use super::gpu::Gpu;
use super::instance::Instance;
use super::time::Time;

/// Ends the call as a breach unless the condition holds.
macro_rules! rule {
    ($holds:expr, $($breach:tt)+) => {
        if !$holds {
            return Err(super::state::Stop::Breach(format!($($breach)+)));
        }
    };
}

pub enum Stop {
    Breach(String),
    /// Any result but `SUCCESS` that a real driver might return.
    With(vk::Result),
}

pub type Outcome<T = ()> = Result<T, Stop>;
pub type Out<'a, T> = &'a mut MaybeUninit<T>;
pub type Ignored = *const c_void;

/// Turns an object that was not found into a breach.
pub fn known<T>(found: Option<T>, what: &str) -> Outcome<T> {
    found.ok_or_else(|| Stop::Breach(format!("the {what} does not exist")))
}

/// What a dispatchable handle points to.
#[repr(C)]
pub struct Handle {
    /// As with the loader, shared by an instance or a device and all its children.
    pub key: usize,
    pub driver: &'static Shared,
}

impl Handle {
    pub fn now(&self) -> Instant {
        self.driver.time.now()
    }

    pub fn raw(&self) -> u64 {
        std::ptr::from_ref(self).expose_provenance() as u64
    }
}

pub struct Failure {
    pub calls: Range<usize>,
    pub seen: usize,
    pub error: vk::Result,
}

/// The hardware, its faults and its logs.
pub struct Script {
    pub gpu: Gpu,
    pub counter: Counter,
    pub calibration: Calibration,
    pub results: Results,
    pub failures: HashMap<&'static str, Failure>,
    pub calls: HashMap<&'static str, usize>,
    pub creations: Vec<Creation>,
    pub runs: Vec<Run>,
    pub present_ids: Vec<Option<u64>>,
    pub breaches: Vec<String>,
    spare_keys: Vec<usize>,
    spare_handles: HashMap<usize, Vec<u64>>,
}

impl Script {
    /// A dispatch key. Like an allocator, the driver hands out the one freed last.
    pub fn new_key(&mut self) -> usize {
        let fresh = || Box::into_raw(Box::new(0_usize)).expose_provenance();
        self.spare_keys.pop().unwrap_or_else(fresh)
    }

    pub fn free_key(&mut self, key: usize) {
        self.spare_keys.push(key);
    }

    /// Handles are reused and never deallocated, so a stale one is a breach and not a crash.
    pub fn new_handle(&mut self, key: usize, driver: &'static Shared) -> u64 {
        let spare = self.spare_handles.get_mut(&key).and_then(Vec::pop);
        spare.unwrap_or_else(|| Box::leak(Box::new(Handle { key, driver })).raw())
    }

    pub fn free_handle(&mut self, key: usize, handle: u64) {
        self.spare_handles.entry(key).or_default().push(handle);
    }

    /// Counts a call, and fails it if the script says so.
    pub fn enter(&mut self, command: &'static str) -> Outcome {
        *self.calls.entry(command).or_default() += 1;
        let Some(failure) = self.failures.get_mut(command) else {
            return Ok(());
        };
        failure.seen += 1;
        if failure.calls.contains(&(failure.seen - 1)) {
            return Err(Stop::With(failure.error));
        }
        Ok(())
    }

    pub fn settle(&mut self, command: &str, outcome: Outcome) -> vk::Result {
        match outcome {
            Ok(()) => vk::Result::SUCCESS,
            Err(Stop::With(result)) => result,
            Err(Stop::Breach(breach)) => {
                let breach = format!("{command}: {breach}");
                if !self.breaches.contains(&breach) {
                    self.breaches.push(breach);
                }
                vk::Result::ERROR_VALIDATION_FAILED_EXT
            }
        }
    }
}

pub struct State {
    pub script: Script,
    /// Both by dispatch key.
    pub instances: HashMap<usize, Instance>,
    pub devices: HashMap<usize, Device>,
}

pub struct Shared {
    state: Mutex<State>,
    pub time: Time,
}

thread_local! {
    /// The driver behind the few commands that take no handle.
    pub static CURRENT: Cell<Option<&'static Shared>> = const { Cell::new(None) };
}

impl Shared {
    pub fn new(gpu: Gpu, time: Time) -> &'static Self {
        /// Drivers stay loaded, as real ones do. The list tells leak checkers so.
        static LOADED: Mutex<Vec<&'static Shared>> = Mutex::new(Vec::new());
        let script = Script {
            counter: Counter::new(&gpu, time.now()),
            gpu,
            calibration: Calibration::Exact,
            results: Results::Right,
            failures: HashMap::new(),
            calls: HashMap::new(),
            creations: Vec::new(),
            runs: Vec::new(),
            present_ids: Vec::new(),
            breaches: Vec::new(),
            spare_keys: Vec::new(),
            spare_handles: HashMap::new(),
        };
        let state = Mutex::new(State {
            script,
            instances: HashMap::new(),
            devices: HashMap::new(),
        });
        let shared = Box::leak(Box::new(Self { state, time }));
        LOADED.lock().unwrap().push(shared);
        shared
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn caught_up(&self) -> MutexGuard<'_, State> {
        let mut guard = self.lock();
        let state = &mut *guard;
        for device in state.devices.values_mut() {
            device.catch_up(self.time.now(), &mut state.script);
        }
        guard
    }

    pub fn call(
        &self,
        command: &'static str,
        body: impl FnOnce(&mut State) -> Outcome,
    ) -> vk::Result {
        let mut state = self.lock();
        let outcome = state.script.enter(command).and_then(|()| body(&mut state));
        state.script.settle(command, outcome)
    }
}

impl Handle {
    /// Runs a command of an instance or a physical device.
    pub fn on_instance(
        &self,
        command: &'static str,
        body: impl FnOnce(&Instance, &Gpu) -> Outcome,
    ) -> vk::Result {
        self.driver.call(command, |state| {
            let instance = known(state.instances.get(&self.key), "instance")?;
            body(instance, &state.script.gpu)
        })
    }

    /// Runs a command of a device, a queue or a command buffer.
    pub fn on_device(
        &self,
        command: &'static str,
        body: impl FnOnce(&mut Device, &mut Script) -> Outcome,
    ) -> vk::Result {
        let State {
            script, devices, ..
        } = &mut *self.driver.lock();
        let outcome = known(devices.get_mut(&self.key), "device").and_then(|device| {
            let entered = script.enter(command);
            if let Err(Stop::With(vk::Result::ERROR_DEVICE_LOST)) = entered {
                device.catch_up(self.now(), script);
                device.lose();
            }
            entered.and_then(|()| body(device, script))
        });
        script.settle(command, outcome)
    }
}

/// # Safety
///
/// Unless `count` is 0, `first` must point to that many values.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: the caller vouches for the array.
    unsafe { std::slice::from_raw_parts(first, count as usize) }
}

/// # Safety
///
/// As for [`array`], and each value must point to a C string.
pub unsafe fn names(first: *const *const c_char, count: u32) -> Vec<CString> {
    // SAFETY: the caller vouches for the array and its strings.
    unsafe {
        Vec::from_iter(
            array(first, count)
                .iter()
                .map(|&p| CStr::from_ptr(p).into()),
        )
    }
}

/// Answers either half of a count-then-fill query.
///
/// # Safety
///
/// `out` must be null, or have room for `count` values.
pub unsafe fn enumerate<T: Copy>(all: &[T], count: &mut u32, out: *mut T) -> Outcome {
    if out.is_null() {
        *count = all.len() as u32;
        return Ok(());
    }
    *count = (*count).min(all.len() as u32);
    // SAFETY: the caller vouches for the room, and `all` is at least as long.
    unsafe { out.copy_from_nonoverlapping(all.as_ptr(), *count as usize) };
    if (*count as usize) < all.len() {
        return Err(Stop::With(vk::Result::INCOMPLETE));
    }
    Ok(())
}

/// The structs of a `pNext` chain.
pub struct Chain(Vec<(vk::StructureType, *mut c_void)>);

impl Chain {
    /// # Safety
    ///
    /// `next` must be a valid `pNext`, and stay so while the chain is used.
    pub unsafe fn new(mut next: *const c_void) -> Outcome<Self> {
        let mut links = Vec::new();
        // SAFETY: every struct of a chain starts with this header.
        while let Some(header) = unsafe { next.cast::<vk::BaseInStructure>().as_ref() } {
            let kind = header.s_type;
            let new = links.iter().all(|&(seen, _)| seen != kind);
            rule!(new, "{kind:?} stands twice in a chain");
            links.push((kind, next.cast_mut()));
            next = header.p_next.cast();
        }
        Ok(Self(links))
    }

    pub fn kinds(&self) -> Vec<vk::StructureType> {
        self.0.iter().map(|link| link.0).collect()
    }

    fn find<T: vk::TaggedStructure>(&self) -> Option<*mut T> {
        let link = self.0.iter().find(|link| link.0 == T::STRUCTURE_TYPE)?;
        Some(link.1.cast())
    }

    pub fn get<T: vk::TaggedStructure>(&self) -> Option<&T> {
        // SAFETY: the tag names the type, and `new` was promised a valid chain.
        self.find::<T>().map(|found| unsafe { &*found })
    }

    /// # Safety
    ///
    /// The chain must be an output of the call.
    pub unsafe fn fill<T: vk::TaggedStructure>(&self, fill: impl FnOnce(&mut T)) {
        if let Some(found) = self.find::<T>() {
            // SAFETY: the tag names the type, and the caller vouches that it may be written.
            fill(unsafe { &mut *found });
        }
    }
}
