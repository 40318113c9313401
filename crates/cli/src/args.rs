//! The command line, and its help.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};

/// Profiles, studies and gates any Vulkan program, with no rebuild.
#[derive(Parser)]
#[command(name = "tracing-vulkan", version, max_term_width = 100)]
#[command(after_help = "Examples:
  tracing-vulkan run --frames 300 -- vkcube
  tracing-vulkan study --after 5s -- ./game
  tracing-vulkan compare old new")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program, and say where its GPU time goes
    #[command(after_help = "Examples:
  tracing-vulkan run -- ./game --level 3
  tracing-vulkan run --tracy --table-every 2s -- ./game
  tracing-vulkan run --out old --runs 5 --frames 300 -- ./game
  tracing-vulkan run --baseline old --runs 5 --frames 300 -- ./game
  tracing-vulkan run --budget shadows=2ms --seconds 10 -- ./game

The exit status is the program's. If that is 0, a failed gate makes it 1, and one that lacks data 2. \
TRACING_VULKAN adds further settings.")]
    Run(Box<RunArgs>),

    /// Measure what each zone really costs, and write a report
    #[command(after_help = "Examples:
  tracing-vulkan study --after 10s -- ./game
  tracing-vulkan study --zones 'shadows/**' --commands --exit -- ./game
  tracing-vulkan study --counters -- ./solver

The program must keep recording the same work while it is studied. The exit status is the \
program's. If that is 0 and there is no report, it is 2.")]
    Study(StudyArgs),

    /// Compare the results of two programs
    #[command(after_help = "Examples:
  tracing-vulkan compare old new
  tracing-vulkan compare old-* --new new-* --format markdown
  tracing-vulkan compare main.json new --page changes.html

The exit status is 0, or 1 for a regression, or 2 for an error or too little data.")]
    Compare(CompareArgs),

    /// Say what this machine's loader, drivers and counters support
    Doctor,

    #[command(hide = true)]
    FindLayer,

    /// Write the layer and its manifest, for use without this command
    #[command(after_help = "Example:
  tracing-vulkan install-layer
  TRACING_VULKAN_LAYER=1 TRACING_VULKAN=tracy ./game")]
    InstallLayer {
        /// Where to write them [default: ~/.local/share/vulkan/implicit_layer.d]
        #[arg(value_hint = ValueHint::DirPath)]
        directory: Option<PathBuf>,
    },

    /// Print a completion script for a shell
    #[command(after_help = "Example:
  source <(tracing-vulkan completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// The program, and what makes its zones and frames.
#[derive(Args)]
pub struct ProgramArgs {
    /// What gets an automatic zone, beside the program's debug labels
    #[arg(
        long,
        value_name = "LEVEL",
        default_value = "passes",
        visible_alias = "auto-zones"
    )]
    #[arg(value_parser = ["passes", "pipelines", "commands", "off"], ignore_case = true)]
    pub granularity: String,
    /// How many submits make a frame if the program ends none; 0 for one that loads for long before
    /// it presents
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub submits_per_frame: u32,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    pub program: Vec<OsString>,
}

#[derive(Args)]
pub struct RunArgs {
    /// Where the results go
    #[arg(long, short, value_name = "DIR", default_value = "tracing-vulkan-run")]
    pub out: PathBuf,
    #[command(flatten)]
    pub program: ProgramArgs,

    /// Leave out this many frames first
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Length")]
    pub warm_up: u64,
    /// End the program after this many measured frames
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    #[arg(help_heading = "Length")]
    pub frames: Option<u64>,
    /// End the program this long after the first measured frame
    #[arg(long, value_name = "N", value_parser = seconds, conflicts_with = "frames")]
    #[arg(help_heading = "Length")]
    pub seconds: Option<Duration>,
    /// Run it this often, so that a comparison knows the noise between runs; 5 is good
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    #[arg(help_heading = "Length")]
    pub runs: u32,

    /// Print the costliest zones this often, such as 2s
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Outputs")]
    pub table_every: Option<Duration>,
    /// Serve Tracy on loopback
    #[arg(long, help_heading = "Outputs")]
    pub tracy: bool,
    /// Serve puffin, by default on 127.0.0.1:8585
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, require_equals = true)]
    #[arg(help_heading = "Outputs")]
    pub puffin: Option<Option<SocketAddr>>,
    /// Write trace.json, for Perfetto
    #[arg(long, help_heading = "Outputs")]
    pub perfetto: bool,
    /// Capture frames that take twice the median
    #[arg(long, help_heading = "Outputs")]
    pub hitches: bool,
    /// Capture frames that take longer than this, such as 20ms
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Outputs")]
    pub hitch_budget: Option<Duration>,
    /// Write crash.txt if the device is lost, with where the GPU was
    #[arg(long, help_heading = "Outputs")]
    pub breadcrumbs: bool,

    /// Fail if the run is slower than this baseline or run directory; can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Gates")]
    pub baseline: Vec<PathBuf>,
    #[command(flatten)]
    pub checks: CheckArgs,
    /// Fail if a zone takes longer, such as shadows=2ms; can be repeated
    #[arg(long, value_name = "ZONE=TIME", value_parser = budget, help_heading = "Gates")]
    pub budget: Vec<(String, Duration)>,
    /// Fail if a frame's GPU time is longer, such as 16.7ms
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Gates")]
    pub frame_budget: Option<Duration>,
    /// The figure that budgets limit [default: median]
    #[arg(long, ignore_case = true, help_heading = "Gates")]
    pub statistic: Option<Statistic>,
}

/// How a comparison is judged.
#[derive(Args)]
pub struct CheckArgs {
    /// How much slower than the baseline a zone may get [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = percent, help_heading = "Gates")]
    pub tolerance: Option<f64>,
    /// Fail too if a zone is missing, or its change is unsure
    #[arg(long, help_heading = "Gates")]
    pub strict: bool,
    /// Fail too if a count, such as that of draws, grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent, help_heading = "Gates")]
    pub work_tolerance: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Statistic {
    Mean,
    Min,
    Median,
    P95,
    P99,
    Max,
}

#[derive(Args)]
pub struct StudyArgs {
    /// Where the report goes
    #[arg(
        long,
        short,
        value_name = "DIR",
        default_value = "tracing-vulkan-study"
    )]
    pub out: PathBuf,
    #[command(flatten)]
    pub program: ProgramArgs,
    /// Start after this many frames, or this long after the first, such as 10s
    #[arg(long, value_name = "N|TIME", default_value = "30", value_parser = length)]
    pub after: String,
    /// Study only the zones whose path fits, with * within a name and ** for any text; can be
    /// repeated
    #[arg(long, value_name = "PATTERN", value_parser = name)]
    pub zones: Vec<String>,
    /// Go down to single draws and dispatches
    #[arg(long)]
    pub commands: bool,
    /// Take the GPU's hardware counters too
    #[arg(long)]
    pub counters: bool,
    /// Take one more counter, by its vendor's name; can be repeated
    #[arg(long, value_name = "NAME", value_parser = name, requires = "counters")]
    pub metric: Vec<String>,
    /// How often each measurement is repeated
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(1..=1000))]
    pub repeats: u16,
    /// End the program once the study has ended
    #[arg(long)]
    pub exit: bool,
}

#[derive(Args)]
pub struct CompareArgs {
    /// The old result and then the new one, or with --new, all the old ones. Each is a baseline, a
    /// run directory, or a directory of those.
    #[arg(required = true, value_name = "RESULT")]
    pub results: Vec<PathBuf>,
    /// The new results, if either side has several
    #[arg(long, value_name = "RESULT", num_args = 1..)]
    pub new: Vec<PathBuf>,
    /// What to print
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: Format,
    /// Write the comparison as a page too
    #[arg(long, value_name = "FILE")]
    pub page: Option<PathBuf>,
    #[command(flatten)]
    pub checks: CheckArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Table,
    Markdown,
    Json,
}

fn time(text: &str) -> Result<Duration, String> {
    (humantime::parse_duration(text)
        .ok()
        .filter(|time| !time.is_zero()))
    .ok_or_else(|| "give a time with its unit, such as 500us, 16.7ms or 2s".to_owned())
}

fn seconds(text: &str) -> Result<Duration, String> {
    (time(&format!("{text}s"))
        .ok()
        .filter(|_| text.parse::<f64>().is_ok()))
    .or(time(text).ok())
    .ok_or_else(|| "give a number above 0, such as 2.5".to_owned())
}

/// A time as the settings spell it.
pub fn setting_of(time: Duration) -> String {
    format!("{}s", time.as_secs_f64())
}

fn length(text: &str) -> Result<String, String> {
    (text.parse::<u64>().map(|frames| frames.to_string()))
        .or(time(text).map(setting_of))
        .map_err(|_| "give a number of frames, or a time such as 10s".to_owned())
}

fn percent(text: &str) -> Result<f64, String> {
    (text.strip_suffix('%').unwrap_or(text).trim().parse().ok())
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or_else(|| "give a percentage, such as 10".to_owned())
}

fn budget(text: &str) -> Result<(String, Duration), String> {
    let (path, limit) = (text.rsplit_once('=').filter(|(path, _)| !path.is_empty()))
        .ok_or("give a zone and a time, such as shadows=2ms; for the frame, use --frame-budget")?;
    Ok((path.trim().to_owned(), time(limit.trim())?))
}

fn name(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("it is empty".to_owned()),
        name => Ok(name.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_type_them() {
        let ms = |ms: f64| Duration::from_secs_f64(ms / 1e3);
        assert_eq!(time("16.5 ms"), Ok(ms(16.5)));
        assert_eq!(
            ["2.5", "2.5s", "2500ms"].map(seconds),
            [(); 3].map(|()| Ok(ms(2500.0)))
        );
        assert_eq!(seconds("2m"), Ok(ms(120e3)));
        assert_eq!(
            ["30", "1500ms"].map(|it| length(it).unwrap()),
            ["30", "1.5s"]
        );
        assert_eq!(["5", "5%", "5 %"].map(percent), [Ok(5.0), Ok(5.0), Ok(5.0)]);
        assert_eq!(budget("a=b = 2ms"), Ok(("a=b".to_owned(), ms(2.0))));
        assert!(time("16").is_err() && time("0s").is_err() && seconds("-1").is_err());
        assert!(percent("NaN").is_err() && budget("2ms").is_err() && budget("a=2").is_err());
    }
}
