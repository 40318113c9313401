//! One file for each group of rows.

mod background;
mod bystanders;
mod frame;
mod memory;
mod scale;
mod submit;
mod threads;
mod timestamps;
mod zones;

use crate::lab::Lab;
use crate::table::Table;

type Part = fn(&Lab, &mut Table);

/// By the names that `--only` takes.
pub const PARTS: [(&str, Part); 12] = [
    ("zones", zones::run),
    ("timestamps", timestamps::run),
    ("command", bystanders::command),
    ("span", bystanders::span),
    ("submit", submit::run),
    ("allocations", memory::allocations),
    ("threads", threads::run),
    ("resolver", background::resolver),
    ("idle", background::idle),
    ("memory", memory::in_flight),
    ("frame", frame::run),
    ("scale", scale::run),
];
