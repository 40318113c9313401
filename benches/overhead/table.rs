//! The results, as Markdown.

use std::fmt;

#[derive(Default)]
pub struct Table {
    targets: Vec<[String; 5]>,
    contenders: Vec<[String; 4]>,
}

/// Nanoseconds, in a unit that suits them.
pub fn duration(nanos: f64) -> String {
    match nanos.abs() {
        ..100.0 => format!("{nanos:.1} ns"),
        ..1e3 => format!("{nanos:.0} ns"),
        ..1e6 => format!("{:.2} µs", nanos / 1e3),
        _ => format!("{:.2} ms", nanos / 1e6),
    }
}

/// Like [`duration`], with a sign.
pub fn added(nanos: f64) -> String {
    format!("{}{}", if nanos < 0.0 { "" } else { "+" }, duration(nanos))
}

impl Table {
    /// `met` is `None` where there is no target, or this machine cannot judge it.
    pub fn row(&mut self, what: &str, figure: &str, base: &str, target: &str, met: Option<bool>) {
        let met = met.map_or("", |met| if met { "yes" } else { "**no**" });
        let cells = [what, figure, base, target, met];
        self.targets.push(cells.map(str::to_owned));
    }

    /// A time that may be at most `limit` times the baseline's.
    pub fn ratio(&mut self, what: &str, ours: f64, (name, base): (&str, f64), limit: Option<f64>) {
        self.row(
            what,
            &format!("{}, {:.2} ×", duration(ours), ours / base),
            &format!("{name}: {}", duration(base)),
            &limit.map_or_else(String::new, |limit| format!("≤ {limit} ×")),
            // Noise can make a difference negative, and a ratio of those says nothing.
            limit
                .filter(|_| ours > 0.0 && base > 0.0)
                .map(|limit| ours <= limit * base),
        );
    }

    /// A time above the baseline's, which may be at most `limit`.
    pub fn excess(&mut self, what: &str, more: f64, (name, base): (&str, f64), limit: Option<f64>) {
        self.row(
            what,
            &added(more),
            &format!("{name}: {}", duration(base)),
            &limit.map_or_else(String::new, |limit| format!("≤ {}", added(limit))),
            limit.map(|limit| more <= limit),
        );
    }

    pub fn contender(&mut self, name: &str, cpu: String, cpu_in_small_frame: String, gpu: String) {
        self.contenders
            .push([name.to_owned(), cpu, cpu_in_small_frame, gpu]);
    }
}

fn write<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    heading: [&str; N],
    rows: &[[String; N]],
) -> fmt::Result {
    write!(f, "| {} |\n|{}", heading.join(" | "), "---|".repeat(N))?;
    rows.iter()
        .try_for_each(|row| write!(f, "\n| {} |", row.join(" | ")))
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = ["What", "Figure", "Baseline", "Target", "Met"];
        write(f, heading, &self.targets)?;
        if self.contenders.is_empty() {
            return Ok(());
        }
        f.write_str("\n\n")?;
        let heading = [
            "Per zone around a small draw",
            "Application thread",
            "The same in a small frame",
            "GPU",
        ];
        write(f, heading, &self.contenders)
    }
}
