//! The project's own tools, run as `cargo xtask`.

mod generate;
mod layering;
mod manual;

use std::path::Path;

use anyhow::{Result, bail};

use self::generate::Mode;

const USAGE: &str = "usage:
  cargo xtask generate [VK_XML]           write the tables of Vulkan commands and structs
  cargo xtask generate --check [VK_XML]   fail if the committed tables differ from those
  cargo xtask check                       fail on a forbidden import, a broken link or too long a manual

Without VK_XML, pip installs the pinned release of vk.xml under target/.";

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["check"] => layering::run(&root.join("src")).and_then(|()| manual::run(&root)),
        ["generate"] => generate::run(&root, None, Mode::Write),
        ["generate", "--check"] => generate::run(&root, None, Mode::Check),
        ["generate", "--check", xml] => generate::run(&root, Some(xml.as_ref()), Mode::Check),
        ["generate", xml] if !xml.starts_with('-') => {
            generate::run(&root, Some(xml.as_ref()), Mode::Write)
        }
        _ => bail!(USAGE),
    }
}
