//! The table that `cargo xtask generate` writes from `vk.xml`. Only this file is written by hand.

pub(super) mod structs;
