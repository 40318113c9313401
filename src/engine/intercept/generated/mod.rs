//! The tables that `cargo xtask generate` writes from `vk.xml`, by the rules in
//! `crates/xtask/src/generate/rules.rs`. Only this file is written by hand.

#![allow(
    non_camel_case_types,
    non_snake_case,
    clippy::enum_variant_names,
    clippy::too_many_arguments,
    reason = "the names and the parameters are Vulkan's"
)]

mod device_lost;
pub(super) mod state;
mod work;
pub(super) mod wrappers;
