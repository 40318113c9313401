//! What profiling costs an application, beside its peers. `scripts/bench.sh` builds and runs it,
//! and `benches/README.md` explains the method.

mod contenders;
mod lab;
mod parts;
mod samples;
mod subscriber;
mod table;
mod tracy_cpp;
mod viewer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use testkit::heap;

use self::lab::Lab;
use self::parts::PARTS;
use self::table::Table;

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;

/// Measures the overhead of tracing-vulkan, and prints it as Markdown.
#[derive(Parser)]
struct Arguments {
    /// Runs only this part. May be repeated.
    #[arg(long, value_name = "PART", value_parser = PossibleValuesParser::new(PARTS.map(|part| part.0)))]
    only: Vec<String>,
    /// Takes a fifth of the samples.
    #[arg(long)]
    quick: bool,
    /// Runs under the validation layer, to check the benchmark itself.
    #[arg(long)]
    validate: bool,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let is_trial = cfg!(debug_assertions) || arguments.validate;
    if is_trial {
        println!("An unoptimized or validated run: its times mean nothing.\n");
    }
    subscriber::install();
    let lab = Lab::new(arguments.quick || is_trial, arguments.validate);
    let mut table = Table::default();
    let mut status = ExitCode::SUCCESS;
    for (name, part) in PARTS {
        if arguments.only.is_empty() || arguments.only.iter().any(|only| only == name) {
            let start = Instant::now();
            if catch_unwind(AssertUnwindSafe(|| part(&lab, &mut table))).is_err() {
                table.row(name, "failed: see the message above", "", "", Some(false));
                status = ExitCode::FAILURE;
            }
            eprintln!("{name}: {:.1?}", start.elapsed());
        }
    }
    println!("{}\n\n{table}", lab.describe());
    status
}
