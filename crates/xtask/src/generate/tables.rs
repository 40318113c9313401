//! Sorts the commands by the rules, and writes the rows of each table.
//!
//! The rows are input to hand-written macros in the library, which say what a row expands to.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::ash::Ash;
use super::registry::{Command, Registry, Type};
use super::rules::{Rules, Work, covering};
use super::types;

/// The structs whose `pNext` chains the library copies in order to amend them.
const AMENDED: [&str; 2] = ["VkDeviceCreateInfo", "VkSubmitInfo"];

/// Provisional, but every program on MoltenVK chains it. Its size is still held against `ash`.
const PORTABILITY: &str = "VkPhysicalDevicePortabilitySubsetFeaturesKHR";

const IMPORTS: &str = "use std::ffi::c_void;\n\nuse ash::vk;\n\n";

enum Role<'a> {
    ByHand(&'a str),
    Work(&'a Work),
    /// Any other command of a device or queue that may return `VK_ERROR_DEVICE_LOST`.
    DeviceLost,
    State,
}

/// The name and the text of each file.
pub fn files(registry: &Registry, ash: &Ash, rules: &Rules) -> Result<[(&'static str, String); 5]> {
    let [mut wrappers, mut work, mut device_lost, mut state] = [const { Vec::new() }; 4];
    for (command, role) in roles(registry, rules)? {
        let name = &command.name;
        let signature = || Signature::of(registry, ash, command).context(name.clone());
        let wrapper = match role {
            Role::ByHand(wrapper) => wrapper.to_owned(),
            Role::Work(Work { kind, count, .. }) => {
                work.push(format!(
                    "{name}{}\n        => {kind}, {count};",
                    signature()?.named()
                ));
                format!("generated::work::{name}")
            }
            Role::DeviceLost => {
                device_lost.push(format!("{name}{};", signature()?.named()));
                format!("generated::device_lost::{name}")
            }
            Role::State => {
                state.extend(registry.names(name).map(|name| format!("c\"{name}\",")));
                continue;
            }
        };
        let pointer = match ash.find(registry.names(name).map(|name| format!("PFN_{name}"))) {
            Some(pointer) => pointer,
            None => signature()?.pointer(),
        };
        let names = registry.names(name);
        wrappers.extend(names.map(|name| format!("{name} => {wrapper} as {pointer};")));
    }
    // The library searches both by halves. A name ends in a space or a quote here, which sort
    // before every character of a name, so the rows sort as their names do.
    wrappers.sort();
    state.sort();

    let file = |about: &str, open: &str, rows: &[String], close: &str| {
        let rows = String::from_iter(rows.iter().map(|row| format!("    {row}\n")));
        format!(
            "//! {about}\n//!\n\
             //! Written by `cargo xtask generate` from vk.xml {}. Do not edit.\n\n\
             {open}\n{rows}{close}\n",
            registry.version
        )
    };
    let invoke = |about, name: &str, rows: &[String]| {
        let open = format!("{IMPORTS}crate::engine::{name}! {{");
        file(about, &open, rows, "}")
    };
    // The imports let the check of the layering see which modules the rows name.
    let by_hand = rules
        .by_hand
        .iter()
        .filter_map(|rule| rule.1.split("::").next());
    let modules = BTreeSet::from_iter(by_hand.chain(["generated"]));
    let modules = String::from_iter(
        modules
            .iter()
            .map(|module| format!("use crate::engine::intercept::{module};\n")),
    );
    let structs = struct_rows(registry, ash)?;
    Ok([
        (
            "intercept/generated/wrappers.rs",
            file(
                "Every wrapped command, sorted by name.",
                &format!("{IMPORTS}{modules}\ncrate::engine::intercept::rows::wrappers! {{"),
                &wrappers,
                "}",
            ),
        ),
        (
            "intercept/generated/work.rs",
            invoke(
                "The commands that do work.",
                "intercept::work::work_wrappers",
                &work,
            ),
        ),
        (
            "intercept/generated/device_lost.rs",
            invoke(
                "The commands that are wrapped only because they may report a lost device.",
                "intercept::device_lost::device_lost_wrappers",
                &device_lost,
            ),
        ),
        (
            "intercept/generated/state.rs",
            file(
                "The commands that only set state, and so need no wrapper, sorted by name.",
                "pub(crate) static STATE_COMMANDS: &[&std::ffi::CStr] = &[",
                &state,
                "];",
            ),
        ),
        (
            "device/generated/structs.rs",
            invoke(
                "The structs that may extend `VkDeviceCreateInfo` or `VkSubmitInfo`.",
                "device::struct_sizes::struct_sizes",
                &structs,
            ),
        ),
    ])
}

/// The role of each command that has one.
fn roles<'a>(registry: &'a Registry, rules: &'a Rules) -> Result<Vec<(&'a Command, Role<'a>)>> {
    let by_hand = rules.by_hand.iter().map(|rule| rule.0);
    let lists = by_hand
        .chain(rules.work.iter().map(|rule| rule.commands))
        .chain([rules.state]);
    let mut unused = BTreeSet::from_iter(lists.flat_map(str::split_whitespace));
    let (mut roles, mut uncovered) = (Vec::new(), Vec::new());
    for command in &registry.commands {
        let mut covers = |patterns| {
            covering(patterns, &command.name)
                .inspect(|used| _ = unused.remove(used))
                .is_some()
        };
        let handle = command.parameters.first().map(|first| first.base.as_str());
        let role = if let Some((_, wrapper)) = rules.by_hand.iter().find(|rule| covers(rule.0)) {
            Some(Role::ByHand(wrapper))
        } else if !command.name.starts_with("vkCmd") {
            if !command.may_lose_device || !matches!(handle, Some("VkDevice" | "VkQueue")) {
                continue;
            }
            Some(Role::DeviceLost)
        } else if command.sets_only_state {
            covers(rules.state).then_some(Role::State)
        } else {
            rules
                .work
                .iter()
                .find(|rule| covers(rule.commands))
                .map(Role::Work)
        };
        match role {
            Some(role) => roles.push((command, role)),
            None => uncovered.push(&command.name),
        }
    }
    ensure!(
        uncovered.is_empty(),
        "no rule covers {uncovered:?}; add them to crates/xtask/src/generate/rules.rs"
    );
    ensure!(
        unused.is_empty(),
        "the rules for {unused:?} cover no command of vk.xml {}; a command may be newer than \
         that, provisional, misspelt, covered by an earlier rule, or now an alias of another name",
        registry.version
    );
    Ok(roles)
}

struct Signature<'a> {
    /// Names and types.
    parameters: Vec<(&'a str, String)>,
    returns: &'static str,
}

impl<'a> Signature<'a> {
    fn of(registry: &Registry, ash: &Ash, command: &'a Command) -> Result<Self> {
        let parameters = command.parameters.iter().map(|parameter| {
            Ok((
                parameter.name.as_str(),
                types::parameter(registry, ash, parameter)?,
            ))
        });
        Ok(Self {
            parameters: parameters.collect::<Result<_>>()?,
            returns: match command.returns.as_str() {
                "void" => "",
                "VkResult" => " -> vk::Result",
                other => anyhow::bail!("no wrapper can return `{other}`"),
            },
        })
    }

    /// As it stands after the name of a function.
    fn named(&self) -> String {
        let list = self
            .parameters
            .iter()
            .map(|(name, rust)| format!("{name}: {rust}"));
        format!("({}){}", Vec::from_iter(list).join(", "), self.returns)
    }

    /// As the type of a function pointer.
    fn pointer(&self) -> String {
        let list = Vec::from_iter(self.parameters.iter().map(|(_, rust)| rust.as_str()));
        format!(
            "unsafe extern \"system\" fn({}){}",
            list.join(", "),
            self.returns
        )
    }
}

fn struct_rows(registry: &Registry, ash: &Ash) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for (name, kind) in &registry.types {
        let Type::Struct(found) = kind else { continue };
        let amended = found
            .extends
            .iter()
            .any(|base| AMENDED.contains(&base.as_str()));
        if !amended || !(registry.is_stable(name) || name == PORTABILITY) {
            continue;
        }
        let tag = found
            .tag
            .with_context(|| format!("{name} has no known sType"))?;
        let runs = types::layout(registry, &found.members).context(name.clone())?;
        let fields = Vec::from_iter(runs.into_iter().map(|run| match run {
            (field, 1) => field.to_owned(),
            (field, count) => format!("[{field}; {count}]"),
        }));
        let in_ash = ash.find(registry.names(name));
        let in_ash = in_ash.map(|path| format!(" as {path}")).unwrap_or_default();
        rows.push(format!("{tag} => {name}({}){in_ash};", fields.join(", ")));
    }
    Ok(rows)
}
