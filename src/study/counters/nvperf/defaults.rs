//! The default metrics, under names that are the same on every chip.

use crate::study::metric::Role;

/// One default metric.
pub(super) struct Standard {
    pub name: &'static str,
    /// NVIDIA's names for it on various chips. Of those in the fewest passes, the first is taken.
    pub sources: &'static [&'static str],
    pub description: &'static str,
    pub role: Role,
}

pub(super) const DEFAULTS: [Standard; 11] = [
    Standard {
        name: "sm_throughput",
        sources: &["sm__throughput"],
        description: "The shader cores' busiest pipe, as a share of its peak.",
        role: Role::Throughput {
            unit: "SM",
            advice: "Run fewer instructions: simplify the shader, use 16-bit arithmetic, or shade fewer pixels or vertices.",
        },
    },
    Standard {
        name: "l1_throughput",
        sources: &["l1tex__throughput"],
        description: "The L1 cache and texture unit, as a share of their peak.",
        role: Role::Throughput {
            unit: "L1/texture",
            advice: "Take fewer samples and loads, filter more cheaply, or let neighbouring threads read neighbouring addresses.",
        },
    },
    Standard {
        name: "l2_throughput",
        sources: &["lts__throughput"],
        description: "The L2 cache, as a share of its peak.",
        role: Role::Throughput {
            unit: "L2",
            advice: "Hit L1 more often: use mipmaps, smaller formats or shared memory, and fewer atomics.",
        },
    },
    Standard {
        name: "dram_throughput",
        sources: &["dram__throughput", "dramc__throughput"],
        description: "Video memory, as a share of its peak bandwidth.",
        role: Role::Throughput {
            unit: "DRAM",
            advice: "Move fewer bytes: use smaller or compressed formats, merge passes, or work in tiles that fit the L2 cache.",
        },
    },
    Standard {
        name: "color_rop_throughput",
        sources: &["crop__throughput"],
        description: "Colour writes and blending, as a share of their peak.",
        role: Role::Throughput {
            unit: "Color ROP",
            advice: "Write fewer or narrower attachments, blend less, or cut overdraw.",
        },
    },
    Standard {
        name: "depth_rop_throughput",
        sources: &["zrop__throughput"],
        description: "Depth and stencil tests and writes, as a share of their peak.",
        role: Role::Throughput {
            unit: "Depth ROP",
            advice: "Draw front to back, cull more, use fewer samples, or use a 16-bit depth format.",
        },
    },
    Standard {
        name: "bytes_read",
        sources: &["dram__bytes_read", "dram__bytes_op_read"],
        description: "Bytes read from video memory.",
        role: Role::BytesRead,
    },
    Standard {
        name: "bytes_written",
        sources: &["dram__bytes_write", "dram__bytes_op_write"],
        description: "Bytes written to video memory.",
        role: Role::BytesWritten,
    },
    Standard {
        name: "instructions",
        sources: &["sm__inst_executed_realtime", "sm__inst_executed"],
        description: "Shader instructions, counted once for each warp of 32 invocations.",
        role: Role::Plain,
    },
    Standard {
        name: "l1_hit_rate",
        sources: &["l1tex__t_sector_hit_rate"],
        description: "The share of sectors that the L1 cache held, from 0 to 1.",
        role: Role::Plain,
    },
    Standard {
        name: "l2_hit_rate",
        // `lts__average_t_sector_hit_rate_realtime` takes one pass, but is unchecked for writes
        // to lines that the cache lacks.
        sources: &["lts__t_sector_hit_rate"],
        description: "The share of sectors that the L2 cache held, from 0 to 1. Writes count as hits.",
        role: Role::Plain,
    },
];
