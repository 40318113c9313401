//! Spells C types in Rust.

use anyhow::{Result, bail, ensure};

use super::ash::Ash;
use super::registry::{Declaration, Registry, Type};

const POINTER: &str = "*const c_void";

fn primitive(name: &str) -> Option<&'static str> {
    Some(match name {
        "uint8_t" => "u8",
        "uint16_t" => "u16",
        "uint32_t" => "u32",
        "uint64_t" => "u64",
        "int32_t" => "i32",
        "int64_t" => "i64",
        "size_t" => "usize",
        "float" => "f32",
        "double" => "f64",
        _ => return None,
    })
}

/// A built-in type that is laid out and passed as the C type is, on every target.
fn scalar(registry: &Registry, name: &str) -> Result<&'static str> {
    Ok(match (primitive(name), registry.types.get(name)) {
        (Some(primitive), _) => primitive,
        (_, Some(Type::Same(other))) => scalar(registry, other)?,
        (_, Some(Type::Enum)) => "i32",
        (_, Some(Type::Pointer)) => POINTER,
        (_, Some(Type::NonDispatchableHandle)) => "u64",
        _ => bail!("the generator has no Rust type for `{name}`; add one in types.rs"),
    })
}

/// The type of a parameter: that of `ash` where it has one, and else one that is passed alike.
pub fn parameter(registry: &Registry, ash: &Ash, parameter: &Declaration) -> Result<String> {
    let Declaration {
        name,
        base,
        pointers,
        has_extent,
    } = parameter;
    ensure!(!has_extent, "`{name}` is an array; add those in types.rs");
    let known = primitive(base).map(str::to_owned);
    let base = match known.or_else(|| ash.find(registry.names(base))) {
        Some(known) => known,
        None if pointers.is_empty() => scalar(registry, base)?.to_owned(),
        None => "c_void".to_owned(),
    };
    Ok(pointers.iter().fold(base, |pointee, &is_const| {
        format!("*{} {pointee}", if is_const { "const" } else { "mut" })
    }))
}

/// The fields of a `repr(C)` struct with the same layout, as runs of one type and their lengths.
pub fn layout(registry: &Registry, members: &[Declaration]) -> Result<Vec<(&'static str, usize)>> {
    let mut runs = Vec::new();
    for Declaration {
        name,
        base,
        pointers,
        has_extent,
    } in members
    {
        ensure!(
            !has_extent,
            "`{name}` is an array or a bit field; add those in types.rs"
        );
        let (field, count) = match registry.types.get(base) {
            _ if !pointers.is_empty() => (POINTER, 1),
            // A struct of mixed members has padding of its own, which flattening would lose.
            Some(Type::Struct(inner)) => match layout(registry, &inner.members)?[..] {
                [run] => run,
                _ => bail!("`{name}` is a struct of mixed members; add those in types.rs"),
            },
            _ => (scalar(registry, base)?, 1),
        };
        match runs.last_mut() {
            Some((last, total)) if *last == field => *total += count,
            _ => runs.push((field, count)),
        }
    }
    Ok(runs)
}
