//! Holds the three costs against timings that the profiler has no part in.

use std::error::Error;

use ash::vk;
use testkit::rig::Gpu;
use tracing_vulkan::study::{Metric, Results};

use super::scenes::{Kind, Scene, THREE};

/// The scene's median time in nanoseconds, between two timestamps of our own.
fn unprofiled(gpu: &Gpu, scene: &Scene<'_>) -> Result<f64, vk::Result> {
    let device = &gpu.device;
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(2);
    let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
    let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
    let mut ticks = [0; 51];
    // SAFETY: each run resets the two queries, writes them, and has ended before they are read.
    unsafe {
        let pool = device.create_query_pool(&info, None);
        let pool = gpu.own(pool, ash::Device::destroy_query_pool);
        for ticks in &mut ticks {
            gpu.run(&[gpu.record(|cmd| {
                device.cmd_reset_query_pool(cmd, pool, 0, 2);
                device.cmd_write_timestamp(cmd, stage, pool, 0);
                scene(cmd);
                device.cmd_write_timestamp(cmd, stage, pool, 1);
            })]);
            let mut ends = [0_u64; 2];
            device.get_query_pool_results(pool, 0, &mut ends, flags)?;
            *ticks = ends[1].wrapping_sub(ends[0]);
        }
    }
    ticks.sort_unstable();
    Ok(ticks[ticks.len() / 2] as f64 * f64::from(gpu.properties.limits.timestamp_period))
}

/// The profiler must be paused.
pub fn against_unprofiled(gpu: &Gpu, kind: Kind, results: &Results) -> Result<(), Box<dyn Error>> {
    let alone = unprofiled(gpu, &kind.build(gpu, 1))?;
    let total = unprofiled(gpu, &kind.build(gpu, 3))?;
    println!(
        "Unprofiled, one takes {:.1} µs and all three {:.1} µs.",
        alone / 1e3,
        total / 1e3
    );

    let mut misses = 0;
    let mut check = |what: &str, value: f64, (of, whole): (&str, f64), [low, high]: [f64; 2]| {
        let percent = value / whole * 100.0;
        let holds = (low..=high).contains(&percent);
        misses += usize::from(!holds);
        let verdict = if holds { "ok" } else { "MISS" };
        println!("{verdict:<5}{what:<12}{percent:>6.1}% of {of} (target: {low} to {high}%)");
    };
    let (one, about) = (("one alone", alone), [90.0, 110.0]);
    let mut sum = 0.0;
    for (index, name) in THREE.into_iter().enumerate() {
        let row = results.row(name, 0).ok_or("a zone is missing")?;
        let cost = |metric| row.get(metric).map(|cost| cost.median());
        check(&format!("{name} EPC"), cost(Metric::EPC)?, one, about);
        // A draw's start may be held back, and then its FPC is only bounded.
        if kind != Kind::Draws {
            check(&format!("{name} FPC"), cost(Metric::FPC)?, one, about);
        }
        let hidden = index > 0 && kind != Kind::Barriers;
        let target = if hidden { [0.0, 10.0] } else { about };
        check(&format!("{name} IDC"), cost(Metric::IDC)?, one, target);
        sum += cost(Metric::IDC)?;
    }
    check("sum of IDCs", sum, ("all three", total), [95.0, 105.0]);
    match misses {
        0 => Ok(()),
        _ => Err(format!("{misses} figures miss their targets").into()),
    }
}
