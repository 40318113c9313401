//! The command `tracing-vulkan`: profiles, studies and gates any Vulkan program, with no rebuild.

mod args;
mod compare;
mod diagnosis;
mod doctor;
mod gate;
mod launch;
mod process;
mod run;
mod signals;
mod study;
mod summary;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use tracing_vulkan::command::{ENABLE, LAYER, write_layer};

use crate::args::{Cli, Command};
use crate::terminal::Terminal;

static LIBRARY: &[u8] = include_bytes!(env!("LAYER"));

/// The exit status for a regression, and the one for an error of the command's own.
const TOO_SLOW: u8 = 1;
const FAILED: u8 = 2;

fn main() -> ExitCode {
    let status = match Cli::parse().command {
        Command::Run(args) => run::run(&args),
        Command::Study(args) => study::study(&args),
        Command::Compare(args) => compare::compare(&args),
        Command::Doctor => doctor::doctor(),
        Command::FindLayer => doctor::find_layer(),
        Command::InstallLayer { directory } => install_layer(directory),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tracing-vulkan", &mut script);
            Terminal::stdout().raw(&String::from_utf8_lossy(&script));
            Ok(0)
        }
    };
    let status = status.unwrap_or_else(|error| {
        Terminal::stderr().error(&format!("{error:#}"));
        let not_started = error.downcast_ref::<launch::NotStarted>();
        not_started.map_or(FAILED.into(), launch::NotStarted::status)
    });
    signals::end_if_interrupted(status);
    // Windows has statuses that `ExitCode` cannot hold.
    u8::try_from(status).map_or_else(|_| std::process::exit(status), ExitCode::from)
}

fn install_layer(directory: Option<PathBuf>) -> Result<i32> {
    let data = (std::env::var_os("XDG_DATA_HOME").filter(|path| !path.is_empty()))
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    let usual = data.filter(|_| cfg!(unix));
    let usual = usual.map(|data| data.join("vulkan/implicit_layer.d"));
    let directory = (directory.or(usual.clone()))
        .context("this system has no usual directory for layers; name one")?;
    let directory = std::path::absolute(directory)?;
    let terminal = Terminal::stdout();
    for file in write_layer(&directory, LIBRARY)? {
        terminal.raw(&format!("wrote {}\n", file.display()));
    }
    terminal.text("To profile a program, start it with these variables:");
    if Some(&directory) != usual.as_ref() {
        let directory = directory.display();
        terminal.raw(&format!("  VK_ADD_LAYER_PATH={directory}\n"));
        terminal.raw(&format!("  VK_INSTANCE_LAYERS={LAYER}\n"));
    }
    terminal.raw(&format!("  {ENABLE}=1\n"));
    terminal.raw("  TRACING_VULKAN=benchmark=DIR,flush-on-signal\n");
    Ok(0)
}
