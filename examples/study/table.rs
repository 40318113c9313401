//! The results as a short table.

use tracing_vulkan::study::{Measurement, Metric, Results, RowKind};

fn micros(value: Option<&Measurement>) -> String {
    let Some(value) = value else {
        return "-".into();
    };
    let median = value.median() / 1e3;
    match value.upper_bound() {
        Some(upper) => format!("{median:.1}..{:.1}", upper / 1e3),
        None => format!("{median:.1}"),
    }
}

fn line(name: &str, [time, epc, fpc, idc]: [&str; 4], remark: &str) {
    let line = format!("{name:<20}{time:>10}{epc:>10}{fpc:>18}{idc:>10}  {remark}");
    println!("{}", line.trim_end());
}

pub fn print(results: &Results) {
    println!(
        "{}, {} frames",
        results.device_name(),
        results.frame_count()
    );
    line("µs", ["time", "EPC", "FPC", "IDC"], "");
    let rows = results.rows();
    for row in rows.iter().filter(|row| row.kind() != RowKind::Frame) {
        let depth = std::iter::successors(row.parent(), |&parent| rows[parent].parent()).count();
        let costs = [Metric::TIME, Metric::EPC, Metric::FPC, Metric::IDC]
            .map(|metric| micros(row.get(metric).ok()));
        let remark = match (row.busiest_unit(), row.render_pass_epc()) {
            (Some(unit), _) => format!("{unit}-bound"),
            (_, Some(pass)) => format!("its pass: EPC {}", micros(Some(pass))),
            _ => String::new(),
        };
        let name = "  ".repeat(depth - 1) + row.name();
        line(&name, costs.each_ref().map(String::as_str), &remark);
    }
    println!(
        "The frame takes {} µs with no zones, and {} µs with all.",
        micros(results.frame_without_zones()),
        micros(results.frame_with_zones())
    );
    for note in results.notes() {
        println!("note: {note}");
    }
}
