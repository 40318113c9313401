//! The library's functions, by the layouts in NVIDIA's Apache-licensed `nvperf-core` headers.
//!
//! Each is `uint32_t NVPW_Name(Params*)`. The struct starts with its own size, which ends at its
//! last field, without padding. Newer headers append fields, and the size tells them apart.

#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

use ash::vk;

/// A function's parameters.
pub(super) trait Params {
    const SYMBOL: &str;
}

macro_rules! functions {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $(
            #[repr(C)]
            pub(super) struct $name {
                pub struct_size: usize,
                pub private: *mut c_void,
                $(pub $field: $type,)*
            }

            impl Params for $name {
                const SYMBOL: &str = concat!("NVPW_", stringify!($name));
            }

            impl Default for $name {
                fn default() -> Self {
                    let ends = [
                        2 * size_of::<usize>(),
                        $(offset_of!(Self, $field) + size_of::<$type>()),*
                    ];
                    Self {
                        struct_size: ends[ends.len() - 1],
                        private: Default::default(),
                        $($field: Default::default(),)*
                    }
                }
            }
        )*

        pub(super) const SYMBOLS: &[&str] = &[$($name::SYMBOL),*];
    };
}

/// An object of the library's.
pub(super) type Handle = *mut c_void;
type Text = *const c_char;

functions! {
    InitializeHost {}
    InitializeTarget {}
    VK_LoadDriver { instance: vk::Instance }
    VK_Device_GetDeviceIndex {
        physical: vk::PhysicalDevice, sli_index: usize, index: usize, instance: vk::Instance,
        device: vk::Device, get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
        get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>
    }
    Device_GetNames { index: usize, name: Text, chip: Text }
    Device_GetClockStatus { index: usize, status: u32, level: u32 }
    Device_SetClockSetting { index: usize, setting: u32 }

    Device_MetricsEvaluator_CalculateScratchBufferSize { chip: Text, size: usize }
    Device_MetricsEvaluator_Initialize {
        scratch: *mut u8, size: usize, chip: Text, data: *const u8, data_size: usize,
        evaluator: Handle
    }
    MetricsEvaluator_Destroy { evaluator: Handle }
    MetricsEvaluator_GetMetricNames {
        evaluator: Handle, kind: u8, names: Text, offsets: *const usize, count: usize
    }
    MetricsEvaluator_ConvertMetricNameToMetricEvalRequest {
        evaluator: Handle, name: Text, request: *mut EvalRequest, request_size: usize
    }
    MetricsEvaluator_GetCounterProperties {
        evaluator: Handle, metric: usize, description: Text, unit: u32
    }
    MetricsEvaluator_GetRatioMetricProperties {
        evaluator: Handle, metric: usize, description: Text, unit: u64
    }
    MetricsEvaluator_GetThroughputMetricProperties {
        evaluator: Handle, metric: usize, description: Text, unit: u32, counter_count: usize,
        counters: *const usize, part_count: usize, parts: *const usize
    }
    MetricsEvaluator_GetMetricDimUnits {
        evaluator: Handle, request: *const EvalRequest, request_size: usize,
        factors: *mut UnitFactor, count: usize, factor_size: usize
    }
    MetricsEvaluator_DimUnitToString { evaluator: Handle, unit: u32, singular: Text, plural: Text }
    MetricsEvaluator_GetMetricRawDependencies {
        evaluator: Handle, requests: *const EvalRequest, request_count: usize, request_size: usize,
        stride: usize, required: *mut Text, required_count: usize, optional: *mut Text,
        optional_count: usize
    }
    MetricsEvaluator_SetDeviceAttributes { evaluator: Handle, data: *const u8, size: usize }
    MetricsEvaluator_EvaluateToGpuValues {
        evaluator: Handle, requests: *const EvalRequest, count: usize, request_size: usize,
        stride: usize, data: *const u8, size: usize, range: usize, isolated: u8, values: *mut f64
    }

    Device_RawCounterConfig_Create { chip: Text, activity: u32, config: Handle }
    RawCounterConfig_Destroy { config: Handle }
    RawCounterConfig_SetCounterAvailability { config: Handle, image: *const u8 }
    RawCounterConfig_GetAllAvailableRawCounterDomains {
        config: Handle, count: usize, domains: *mut u32
    }
    RawCounterConfig_BeginPassGroup { config: Handle, count: usize, domains: *const u32 }
    RawCounterConfig_AddRawCounters {
        config: Handle, request_size: usize, count: usize, requests: *const CounterRequest
    }
    RawCounterConfig_EndPassGroup { config: Handle, count: usize, domains: *const u32 }
    RawCounterConfig_GenerateConfigImage { config: Handle }
    RawCounterConfig_GetConfigImage { config: Handle, room: usize, image: *mut u8, size: usize }
    RawCounterConfig_GetNumPasses { config: Handle, passes: usize }
    CounterDataBuilder_Create { builder: Handle, chip: Text }
    CounterDataBuilder_Destroy { builder: Handle }
    CounterDataBuilder_AddRawCounters {
        builder: Handle, request_size: usize, count: usize, requests: *const CounterRequest
    }
    CounterDataBuilder_GetCounterDataPrefix {
        builder: Handle, room: usize, image: *mut u8, size: usize
    }

    GPU_PeriodicSampler_IsGpuSupported {
        index: usize, supported: u8, architecture: u32, sli: u32, virtual_gpu: u32,
        confidential: u32, mining: u32, wsl: u32, sku: u32
    }
    GPU_PeriodicSampler_GetSupportedTriggerSources { index: usize, triggers: *mut u32, count: usize }
    GPU_PeriodicSampler_GetCounterAvailability { index: usize, size: usize, image: *mut u8 }
    GPU_PeriodicSampler_CalculateRecordBufferSize {
        index: usize, config: *const u8, config_size: usize, samples: usize, size: usize
    }
    GPU_PeriodicSampler_BeginSession_V2 {
        index: usize, undecoded_ranges: usize, triggers: *const u32, trigger_count: usize,
        interval: u64, buffer_size: usize, append_mode: u32
    }
    GPU_PeriodicSampler_EndSession { index: usize }
    GPU_PeriodicSampler_SetConfig { index: usize, config: *const u8, size: usize, pass: usize }
    GPU_PeriodicSampler_StartSampling { index: usize }
    GPU_PeriodicSampler_StopSampling { index: usize }
    GPU_PeriodicSampler_GetGpuTimestamp { index: usize, timestamp: u64 }
    GPU_PeriodicSampler_CounterDataImage_CalculateSize {
        index: usize, options: *const DataOptions, size: usize
    }
    GPU_PeriodicSampler_CounterDataImage_Initialize {
        index: usize, options: *const DataOptions, data: *mut u8, size: usize
    }
    GPU_PeriodicSampler_DecodeCounters_V3 {
        index: usize, data: *mut u8, size: usize, bytes_to_read: usize, from: u64, until: u64,
        stop_reason: u32, merged: usize, consumed: usize
    }
    PeriodicSampler_CounterData_GetInfo {
        data: *const u8, size: usize, total: usize, populated: usize, completed: usize
    }
    PeriodicSampler_CounterData_GetSampleTime { data: *const u8, range: usize, start: u64, end: u64 }

    CounterData_CalculateCounterDataImageCopySize {
        prefix: *const u8, prefix_size: usize, ranges: u32, nodes: u32, name_length: u32,
        source: *const u8, size: usize
    }
    CounterData_InitializeCounterDataImageCopy {
        prefix: *const u8, prefix_size: usize, ranges: u32, nodes: u32, name_length: u32,
        source: *const u8, copy: *mut u8
    }
    CounterDataCombiner_Create { data: *mut u8, combiner: Handle }
    CounterDataCombiner_Destroy { combiner: Handle }
    CounterDataCombiner_CreateRange {
        combiner: Handle, name_count: usize, names: *const Text, range: usize
    }
    CounterDataCombiner_WeightedSumIntoRange {
        combiner: Handle, range: usize, weight: f64, source: *const u8, source_range: usize,
        source_weight: f64
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct EvalRequest {
    pub metric: usize,
    pub kind: u8,
    pub rollup: u8,
    pub submetric: u16,
}

impl EvalRequest {
    pub(super) const SIZE: usize = offset_of!(Self, submetric) + size_of::<u16>();
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct UnitFactor {
    pub unit: u32,
    pub exponent: i8,
}

impl UnitFactor {
    pub(super) const SIZE: usize = offset_of!(Self, exponent) + size_of::<i8>();
}

#[repr(C)]
#[derive(Default)]
pub(super) struct CounterRequest {
    pub private: *mut c_void,
    pub name: Text,
    /// 0 lets the library choose.
    pub domain: u32,
    pub keep_instances: u8,
}

impl CounterRequest {
    pub(super) const SIZE: usize = offset_of!(Self, keep_instances) + size_of::<u8>();
}

#[repr(C)]
pub(super) struct DataOptions {
    pub struct_size: usize,
    pub prefix: *const u8,
    pub prefix_size: usize,
    pub samples: u32,
    /// 0 is linear.
    pub append_mode: u32,
}

/// Calls a function with the given fields, and gives back all of them. It needs `unsafe`.
macro_rules! call {
    ($library:expr, $name:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $library.call($crate::study::counters::nvperf::bindings::api::$name {
            $($field $(: $value)?,)*
            ..Default::default()
        })
    };
}
pub(super) use call;

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;

    /// The other functions need no GPU, so their tests call the real library.
    #[test]
    fn functions_that_need_a_gpu_have_the_sizes_of_the_headers() {
        macro_rules! sizes {
            ($($name:ident = $size:literal)*) => {
                $(assert_eq!($name::default().struct_size, $size, "{}", $name::SYMBOL);)*
            };
        }
        sizes! {
            InitializeTarget = 16
            VK_LoadDriver = 24
            VK_Device_GetDeviceIndex = 72
            Device_GetNames = 40
            Device_GetClockStatus = 32
            Device_SetClockSetting = 28
            MetricsEvaluator_EvaluateToGpuValues = 96
            GPU_PeriodicSampler_IsGpuSupported = 56
            GPU_PeriodicSampler_CalculateRecordBufferSize = 56
            GPU_PeriodicSampler_BeginSession_V2 = 68
            GPU_PeriodicSampler_SetConfig = 48
            GPU_PeriodicSampler_CounterDataImage_Initialize = 48
            GPU_PeriodicSampler_DecodeCounters_V3 = 88
            PeriodicSampler_CounterData_GetInfo = 56
            PeriodicSampler_CounterData_GetSampleTime = 48
            CounterData_InitializeCounterDataImageCopy = 64
            CounterDataCombiner_WeightedSumIntoRange = 64
        }
    }
}
