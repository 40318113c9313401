//! Against NVIDIA's real library, which needs no GPU to resolve and schedule metrics.

use std::ffi::CString;
use std::path::Path;

use super::catalog::Catalog;
use super::defaults::DEFAULTS;
use super::plan::plan;
use crate::study::Unit;
use crate::study::counters::nvperf::bindings::{Chip, Library};

fn catalog(chip: &str) -> Catalog {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/cupti/nvidia/cu13/lib");
    let library = Library::find(installed.is_dir().then_some(&installed))
        .unwrap_or_else(|reason| panic!("run scripts/install.sh; {reason}"));
    Catalog::new(Chip::new(library, &CString::new(chip).unwrap()).unwrap()).unwrap()
}

#[test]
fn every_chip_has_the_defaults_that_the_manual_lists() {
    const NO_ROP: &[&str] = &["color_rop_throughput", "depth_rop_throughput"];
    const NO_DRAM: &[&str] = &["dram_throughput", "bytes_read", "bytes_written"];
    let families: [(&str, usize, &[&str]); 7] = [
        ("TU102 TU104 TU106 TU116 TU117", 4, &[]),
        ("GA100", 14, &[]),
        (
            "GA102 GA103 GA104 GA106 GA107 AD102 AD103 AD104 AD106 AD107",
            5,
            &[],
        ),
        ("GH100 GB100 GB102 GB110", 4, NO_ROP),
        ("GB202 GB203 GB205 GB206 GB207", 19, &[]),
        ("GA10B GB10B", 5, NO_DRAM),
        ("GB20B", 19, NO_DRAM),
    ];
    for (chips, passes, lacking) in families {
        for chip in chips.split(' ') {
            let (_, selection) = plan(&catalog(chip), &mut Vec::new(), true);
            let absent: Vec<_> = (DEFAULTS.iter().map(|known| known.name))
                .filter(|&name| selection.metrics.iter().all(|metric| metric.name != name))
                .collect();
            assert_eq!((selection.sets, &absent[..]), (passes, lacking), "{chip}");
            assert_eq!(selection.notes.len(), lacking.len(), "{chip}");
            for metric in selection.metrics {
                let unit = match metric.name() {
                    "bytes_read" | "bytes_written" => Unit::Bytes,
                    "instructions" => Unit::Count,
                    "l1_hit_rate" | "l2_hit_rate" => Unit::Ratio,
                    _ => Unit::Percent,
                };
                assert_eq!(metric.unit, unit, "{chip} {}", metric.name);
            }
        }
    }
}

#[test]
fn a_name_is_completed_with_the_rollup_and_submetric_that_it_lacks() {
    let catalog = catalog("AD102");
    let peak = ".pct_of_peak_sustained_elapsed";
    for (name, added, unit) in [
        ("zrop__cycles_elapsed", ".avg", Unit::Cycles),
        ("lts__t_sector_hit_rate", ".ratio", Unit::Ratio),
        ("lts__t_sector_hit_rate.pct", "", Unit::Percent),
        (
            "crop__write_throughput",
            &format!(".avg{peak}"),
            Unit::Percent,
        ),
        ("crop__write_throughput.max", peak, Unit::Percent),
        ("dram__bytes.sum.per_second", "", Unit::Other("bytes/s")),
        ("gpu__time_duration", ".sum", Unit::Nanoseconds),
    ] {
        let metric = catalog.find(name).expect(name).metric;
        assert_eq!((metric.name(), metric.unit), (name, unit));
        let full = format!(" ({name}{added})");
        assert!(metric.description.ends_with(&full), "{metric:?}");
        assert!(metric.description.len() > full.len(), "{metric:?}");
    }
}

#[test]
fn a_metric_that_the_chip_lacks_is_named_with_near_matches() {
    let asked = [
        "crop__write_throughput",
        "bytes_raed",
        "dram__bytes.total",
        "fps",
        "a\0b",
    ];
    let mut names = asked.map(String::from).to_vec();
    let (_, selection) = plan(&catalog("GH100"), &mut names, false);

    assert!(selection.metrics.is_empty());
    assert_eq!(names, ["fps", "a\0b"], "they look like none of NVIDIA's");
    let [lacking, typo, rollup] = &selection.notes[..] else {
        panic!("{:?}", selection.notes);
    };
    assert!(lacking.starts_with("`crop__write_throughput` is no metric of GH100"));
    assert!(lacking.contains("`dram__write_throughput`"), "{lacking}");
    assert!(typo.contains("the nearest are `bytes_read`"), "{typo}");
    assert!(rollup.contains("`dram__bytes.sum`"), "{rollup}");
}

#[test]
fn metrics_of_several_passes_share_them_and_leave_the_others_in_one() {
    let asked = [
        "sm__throughput",
        "bytes_read",
        "lts__t_sector_hit_rate",
        "instructions",
        "bytes_read",
    ];
    let (groups, selection) = plan(
        &catalog("GH100"),
        &mut asked.map(String::from).to_vec(),
        false,
    );

    let groups: Vec<_> = (groups.iter())
        .map(|group| (group.config.passes, &group.metrics[..]))
        .collect();
    assert_eq!(groups, [(20, &[0, 2][..]), (1, &[1, 3])]);
    assert_eq!(selection.sets, 21);
}

#[test]
fn all_that_is_listed_can_be_asked_for() {
    let catalog = catalog("GH100");
    let list = catalog.list();
    assert_eq!(list.len(), 9 + 1279);
    for metric in list {
        assert_eq!(catalog.find(&metric.name).unwrap().metric, metric);
    }
}
