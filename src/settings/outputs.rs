//! Opens the sinks that the settings ask for. Those whose feature is off were refused earlier.

use super::parse::Settings;
use crate::builder::Builder;
use crate::model::Error;

type Opener = fn(Builder, &mut Settings<'_>) -> Result<Builder, Error>;

/// What can fail without creating a file comes first.
const OPENERS: &[Opener] = &[
    crash_file,
    #[cfg(feature = "puffin")]
    puffin,
    #[cfg(feature = "reports")]
    reports,
    #[cfg(feature = "tracy-custom")]
    tracy,
];

pub(super) fn open(builder: Builder, settings: &mut Settings<'_>) -> Result<Builder, Error> {
    OPENERS
        .iter()
        .try_fold(builder, |builder, open| open(builder, settings))
}

fn crash_file(mut builder: Builder, settings: &mut Settings<'_>) -> Result<Builder, Error> {
    if let Some(path) = &settings.crash_file {
        let breadcrumbs = builder.breadcrumbs.take().unwrap_or_default();
        builder.breadcrumbs = Some(breadcrumbs.try_file(path)?);
    }
    Ok(builder)
}

#[cfg(feature = "tracy-custom")]
fn tracy(builder: Builder, settings: &mut Settings<'_>) -> Result<Builder, Error> {
    Ok(if settings.tracy {
        builder.tracy()
    } else if settings.tracy_gpu_only {
        builder.tracy_gpu_only()
    } else {
        builder
    })
}

#[cfg(feature = "puffin")]
fn puffin(mut builder: Builder, settings: &mut Settings<'_>) -> Result<Builder, Error> {
    if !settings.puffin && settings.puffin_file.is_none() {
        return Ok(builder);
    }
    let mut puffin = crate::sink::Puffin::new();
    let served = match settings.puffin_address {
        Some(address) => puffin.serve_at(address),
        None if settings.puffin => puffin.serve(),
        None => Ok(puffin),
    };
    puffin = match served {
        // Another of the command's processes may have the port, and the other outputs still count.
        Err(error) if settings.is_command => {
            let message = format!("this process serves no puffin viewer: {error}");
            builder.on_built.push(Box::new(|profiler| {
                (profiler.parts().shared.health).notice(crate::model::NoticeKind::Sink, message);
            }));
            crate::sink::Puffin::new()
        }
        served => served?,
    };
    if let Some(path) = &settings.puffin_file {
        puffin = puffin.file(path)?;
    }
    Ok(builder.puffin(puffin))
}

#[cfg(feature = "reports")]
fn reports(mut builder: Builder, settings: &mut Settings<'_>) -> Result<Builder, Error> {
    use super::count::Until;
    use crate::analysis::Tolerance;
    use crate::sink::benchmark::Gate;
    use crate::sink::{Benchmark, Hitches, Perfetto};

    let baseline = (settings.baseline.as_ref().zip(settings.benchmark.as_ref()))
        .map(|(path, directory)| Gate::load_baseline(path.as_ref(), directory.as_ref()))
        .transpose()?;
    if let Some(directory) = &settings.hitches {
        let mut hitches = match (settings.hitch_multiple, settings.hitch_budget) {
            (None, Some(budget)) => Hitches::over_budget(budget),
            (Some(multiple), Some(budget)) => {
                Hitches::over_median(multiple)?.or_over_budget(budget)
            }
            (multiple, None) => Hitches::over_median(multiple.unwrap_or(2.0))?,
        };
        hitches = hitches.whole_frame(settings.hitch_whole_frame);
        if let Some(frames) = settings.hitch_debounce {
            hitches = hitches.debounce(frames);
        }
        builder = builder.sink(hitches.save_to(directory)?);
    }
    if let Some(directory) = &settings.benchmark {
        let mut benchmark = Benchmark::create(directory)?;
        if let Some(frames) = settings.warm_up {
            benchmark = benchmark.warm_up(frames);
        }
        if let Some(runs) = settings.keep_runs {
            benchmark = benchmark.keep_runs(runs);
        }
        if let Some(baseline) = baseline {
            let usual = Tolerance::default();
            benchmark = benchmark.gate(Gate {
                baseline,
                tolerance: (settings.tolerance).map_or(usual, |percent| usual.percent(percent)),
                is_strict: settings.strict,
                work_tolerance: settings.work_tolerance,
            })?;
        }
        settings.opened.push(benchmark.clone());
        let (length, is_ending) = (settings.exit_after, &settings.is_process_ending);
        builder = match length.is_some() || settings.flush_on_signal {
            true => builder.sink(Until::new(benchmark, settings.warm_up(), length, is_ending)),
            false => builder.sink(benchmark),
        };
    }
    if let Some(path) = &settings.perfetto {
        builder = builder.perfetto(Perfetto::create(path)?);
    }
    Ok(builder)
}
