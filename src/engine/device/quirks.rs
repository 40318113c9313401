//! The table of known faults in drivers and layers: what each is, how that is known, and who has it.

use ash::vk::{self, DriverId};

use super::physical::{Driver, PhysicalDevice};

const APPLE: u32 = 0x106b;
/// Apple, Qualcomm, Arm, Imagination and Broadcom. A driver for Vulkan 1.1 may have no `DriverId`.
const TILE_VENDORS: [u32; 5] = [APPLE, 0x5143, 0x13b5, 0x1010, 0x14e4];
/// Those that may give another vendor's number: Qualcomm's own, and Mesa's Honeykrisp.
const TILE_DRIVERS: [DriverId; 2] = [DriverId::QUALCOMM_PROPRIETARY, DriverId::from_raw(26)];

/// The faults that one device has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quirks {
    /// Mesa pops an empty stack when a label from an earlier command buffer is ended, and crashes
    /// at the next label that is begun.
    ///
    /// Source: seen on lavapipe 22.3. Versions before 24 are taken to do the same.
    pub no_labels_after_foreign_end: bool,

    /// The validation layer keeps all command buffers' labels in one map, and erases from it
    /// without its lock. No lock of ours can help, as it also erases wherever it drops its last
    /// reference to a freed command buffer.
    ///
    /// Source: seen in 1.3.239. Vulkan-ValidationLayers #5312 mends it, first in 1.3.242.
    pub no_labels: bool,

    /// The validation layer forgets a reset in the batch that wrote the query, and reports VUID
    /// 00830 when the command buffer runs again. A second reset, before that run, keeps it quiet.
    ///
    /// Source: seen in the layer.
    pub reset_queries_twice: bool,

    /// A render pass runs tile by tile, so a timestamp inside it has the time of the last tile or
    /// of the pass's end. Nor may a study split the pass: MoltenVK neither stores nor loads an
    /// attachment in lazily allocated memory.
    ///
    /// Source: Mesa's `tu_CmdWriteTimestamp2`, which says that Qualcomm's driver seems to do the
    /// same, `panvk_cmd_write_timestamp_query` and `hk_CmdWriteTimestamp2`; MoltenVK's
    /// `encodeTimestampStageCounterSamples` and `getMTLStoreAction`. The other drivers for such
    /// GPUs are taken to do the same.
    pub tile_based: bool,

    /// On an Intel Mac the timestamp period changes with the GPU's power state, and the stated one
    /// was measured over whatever time passed between two queries of the properties.
    ///
    /// Source: "Timestamping" in MoltenVK's user guide, and its `updateTimestampPeriod`.
    pub period_varies: bool,

    /// Metal gives a process 32 buffers of counter samples. Past that, MoltenVK's pools hold CPU
    /// times, the application's pools too. So the profiler takes half.
    ///
    /// Source: WebKit #48756, and MoltenVK's `initMTLCounterSampleBuffer` and `finishQueries`.
    pub max_query_pools: Option<usize>,

    /// What a user must know of this device's times.
    pub wrong_times: Option<&'static str>,
}

/// While a framebuffer is bound, a timestamp waits for the rasterizer's next flush, and dispatches
/// and copies overtake it. A barrier flushes.
///
/// Source: Mesa's `lp_setup_end_query`. Measured on 22.3, where it lasts once a device has drawn,
/// and on 25.0 and 26.2, where it ends with the command buffer: 40 ms of work read under 4 ms.
const LAVAPIPE_TIMES: &str = "times can be wrong on lavapipe: after a render pass, the time of a \
    dispatch or copy goes to another zone or to none, so slower work can look unchanged; start \
    each such zone with a pipeline barrier, or use a real GPU";

/// Source: see [`Quirks::tile_based`]. MoltenVK holds each timestamp back to the end of the Metal
/// encoder, which also takes the dispatches or copies that follow.
const APPLE_TIMES: &str = "times are coarse on MoltenVK with an Apple GPU: a zone inside a render \
    pass is widened to the whole pass, and the first of several dispatches or copies in a row gets \
    the time of all; put spans around whole passes and whole runs of such commands";

const TILE_TIMES: &str = "times are coarse on a tile-based GPU: a zone inside a render pass is \
    widened to the whole pass; put spans around whole passes";

const VARYING_TIMES: &str = "times are approximate on MoltenVK with an Intel Mac, as the rate of \
    the GPU's clock changes with its power state; keep the GPU busy while you measure";

impl Quirks {
    /// The faults that a user could notice, other than wrong times.
    pub(super) fn limits(&self) -> Vec<&'static str> {
        let limits = [
            (
                self.no_labels_after_foreign_end,
                "this Mesa crashes on a debug label that crosses command buffers, as wgpu's debug \
                 groups do, with or without the profiler; use Mesa 24 or later",
            ),
            (
                self.no_labels,
                "this validation layer can crash on debug labels, with or without the profiler, \
                 which therefore writes none; use 1.3.242 or later",
            ),
            (
                self.max_query_pools.is_some(),
                "Metal has few buffers for timestamps, so many zones in flight can be lost",
            ),
        ];
        Vec::from_iter(
            limits
                .into_iter()
                .filter_map(|(has, text)| has.then_some(text)),
        )
    }

    pub(super) fn of(physical: &PhysicalDevice<'_>, driver: &Driver) -> Self {
        let (vendor, layer) = (physical.properties.vendor_id, physical.validation_layer());
        let lavapipe =
            driver.id == DriverId::MESA_LLVMPIPE || physical.name().starts_with("llvmpipe");
        let mesa = (driver.description.split_once("Mesa "))
            .and_then(|(_, version)| version.split('.').next()?.parse::<u32>().ok());
        let moltenvk = driver.id == DriverId::MOLTENVK;
        let tile_based = TILE_VENDORS.contains(&vendor) || TILE_DRIVERS.contains(&driver.id);
        let period_varies = moltenvk && vendor != APPLE;
        let wrong_times = [
            (lavapipe, LAVAPIPE_TIMES),
            (moltenvk && vendor == APPLE, APPLE_TIMES),
            (tile_based, TILE_TIMES),
            (period_varies, VARYING_TIMES),
        ];
        Self {
            no_labels_after_foreign_end: mesa.map_or(lavapipe, |major| major < 24),
            no_labels: layer.is_some_and(|version| version < vk::make_api_version(0, 1, 3, 242)),
            reset_queries_twice: layer.is_some(),
            tile_based,
            period_varies,
            max_query_pools: moltenvk.then_some(16),
            wrong_times: wrong_times
                .into_iter()
                .find_map(|(has, text)| has.then_some(text)),
        }
    }
}
