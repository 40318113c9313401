//! Reads the commands and types of `vk.xml`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

pub struct Registry {
    pub version: String,
    /// Those of core Vulkan and of finished extensions, sorted by name.
    pub commands: Vec<Command>,
    pub types: BTreeMap<String, Type>,
    /// The names of the commands and types that core Vulkan or a finished extension has.
    stable: BTreeSet<String>,
    /// Pairs of an alias and the command or type that it stands for.
    aliases: Vec<(String, String)>,
}

pub struct Command {
    pub name: String,
    pub returns: String,
    pub parameters: Vec<Declaration>,
    /// Whether `vk.xml` gives it no task but to set state.
    pub sets_only_state: bool,
    pub may_lose_device: bool,
}

/// A parameter, or a member of a struct.
pub struct Declaration {
    pub name: String,
    pub base: String,
    /// Whether each pointer, from the innermost on, points at something `const`.
    pub pointers: Vec<bool>,
    /// Whether it is an array or a bit field.
    pub has_extent: bool,
}

pub enum Type {
    /// An alias, a bitmask or a `typedef`.
    Same(String),
    Enum,
    /// A dispatchable handle, or a pointer to a function.
    Pointer,
    NonDispatchableHandle,
    Struct(Struct),
}

pub struct Struct {
    /// The value of its `sType`.
    pub tag: Option<i32>,
    pub extends: Vec<String>,
    pub members: Vec<Declaration>,
}

impl Registry {
    pub fn parse(xml: &str) -> Result<Self> {
        let document = Document::parse(xml)?;
        let root = document.root_element();
        let (stable, tags) = (stable_names(root), structure_tags(root));
        let type_nodes = || children(root, "types").flat_map(|list| children(list, "type"));
        let command_nodes =
            || children(root, "commands").flat_map(|list| children(list, "command"));

        let alias = |node: Node<'_, '_>| {
            Some((
                node.attribute("name")?.into(),
                node.attribute("alias")?.into(),
            ))
        };
        let mut registry = Self {
            version: version(root).context("the header version is missing; is this vk.xml?")?,
            commands: Vec::new(),
            types: type_nodes()
                .filter_map(|node| named_type(node, &tags))
                .collect(),
            stable,
            aliases: type_nodes()
                .chain(command_nodes())
                .filter_map(alias)
                .collect(),
        };
        for node in command_nodes().filter(|node| !node.has_attribute("alias")) {
            let command = command(node).context("a command lacks a name or a type")?;
            if registry.is_stable(&command.name) {
                registry.commands.push(command);
            }
        }
        registry.commands.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(registry)
    }

    /// Whether a command or type is neither provisional, nor disabled, nor only Vulkan SC's.
    pub fn is_stable(&self, name: &str) -> bool {
        self.stable.contains(name)
    }

    /// The name of a command or type, and then its stable aliases.
    pub fn names<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let aliases = self.aliases.iter();
        let aliases = aliases.filter(move |(alias, of)| of == name && self.is_stable(alias));
        std::iter::once(name).chain(aliases.map(|(alias, _)| alias.as_str()))
    }
}

fn list<'a>(node: Node<'a, '_>, attribute: &str) -> impl Iterator<Item = &'a str> {
    node.attribute(attribute)
        .into_iter()
        .flat_map(|list| list.split(','))
}

/// The children with this tag, but for those of other APIs, such as Vulkan SC.
fn children<'a, 'x>(node: Node<'a, 'x>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    let allows = |node: Node<'_, '_>, attribute| {
        !node.has_attribute(attribute) || list(node, attribute).any(|api| api == "vulkan")
    };
    node.children().filter(move |&child| {
        child.has_tag_name(tag) && allows(child, "api") && allows(child, "supported")
    })
}

fn child_text<'a>(node: Node<'a, '_>, tag: &'static str) -> Option<&'a str> {
    children(node, tag).next()?.text()
}

/// Core versions and extensions.
fn providers<'a, 'x>(root: Node<'a, 'x>) -> impl Iterator<Item = Node<'a, 'x>> {
    let extensions = children(root, "extensions").flat_map(|list| children(list, "extension"));
    children(root, "feature").chain(extensions)
}

fn stable_names(root: Node<'_, '_>) -> BTreeSet<String> {
    providers(root)
        .filter(|provider| provider.attribute("provisional") != Some("true"))
        .flat_map(|provider| children(provider, "require"))
        .flat_map(|require| children(require, "command").chain(children(require, "type")))
        .filter_map(|item| item.attribute("name").map(str::to_owned))
        .collect()
}

/// The values of `VkStructureType`.
fn structure_tags<'a>(root: Node<'a, '_>) -> BTreeMap<&'a str, i32> {
    let number = |node: Node<'_, '_>, attribute| node.attribute(attribute)?.parse::<i32>().ok();
    // The formula is that of "Assigning Extension Token Values" in Vulkan's style guide.
    let value = |node: Node<'_, '_>| {
        number(node, "value").or_else(|| {
            let extension = number(node, "extnumber")
                .or_else(|| node.ancestors().find_map(|above| number(above, "number")))?;
            Some(1_000_000_000 + (extension - 1) * 1000 + number(node, "offset")?)
        })
    };
    root.descendants()
        .filter(|node| node.has_tag_name("enum"))
        .filter_map(|node| Some((node.attribute("name")?, node)))
        .filter(|(name, _)| name.starts_with("VK_STRUCTURE_TYPE_"))
        .filter_map(|(name, node)| Some((name, value(node)?)))
        .collect()
}

fn version(root: Node<'_, '_>) -> Option<String> {
    let minor = children(root, "feature")
        .filter_map(|core| core.attribute("number"))
        .max()?;
    let patch = children(root, "types")
        .flat_map(|list| children(list, "type"))
        .flat_map(|node| children(node, "name"))
        .find(|name| name.text() == Some("VK_HEADER_VERSION"))?
        .tail()?;
    Some(format!("{minor}.{}", patch.trim()))
}

fn declaration(node: Node<'_, '_>) -> Option<Declaration> {
    // What is left of the C declaration without its type and name, such as `const * const*`.
    let rest = node
        .children()
        .filter(Node::is_text)
        .filter_map(|text| text.text());
    let rest = String::from_iter(rest);
    let mut pointers = Vec::from_iter(rest.split('*').map(|before| before.contains("const")));
    pointers.pop();
    Some(Declaration {
        name: child_text(node, "name")?.to_owned(),
        base: child_text(node, "type")?.to_owned(),
        pointers,
        has_extent: rest.contains(['[', ':']),
    })
}

fn command(node: Node<'_, '_>) -> Option<Command> {
    let prototype = declaration(children(node, "proto").next()?)?;
    Some(Command {
        name: prototype.name,
        returns: prototype.base,
        parameters: children(node, "param")
            .map(declaration)
            .collect::<Option<_>>()?,
        sets_only_state: node.attribute("tasks") == Some("state"),
        may_lose_device: list(node, "errorcodes").any(|code| code == "VK_ERROR_DEVICE_LOST"),
    })
}

/// `None` for what no table can hold by value: unions, macros and the types of other headers.
fn named_type(node: Node<'_, '_>, tags: &BTreeMap<&str, i32>) -> Option<(String, Type)> {
    let prototype = children(node, "proto").next().unwrap_or(node);
    let name = node.attribute("name").or(child_text(prototype, "name"))?;
    let kind = match (node.attribute("alias"), node.attribute("category")?) {
        (Some(original), _) => Type::Same(original.to_owned()),
        (_, "basetype" | "bitmask") => match declaration(node)? {
            typedef if typedef.pointers.is_empty() => Type::Same(typedef.base),
            _ => Type::Pointer,
        },
        // C has no 64-bit enums, so the bits of a wide bitmask are a `typedef`.
        (_, "enum") if is_wide_enum(node, name) => Type::Same("uint64_t".to_owned()),
        (_, "enum") => Type::Enum,
        (_, "handle") if child_text(node, "type")? == "VK_DEFINE_HANDLE" => Type::Pointer,
        (_, "handle") => Type::NonDispatchableHandle,
        (_, "funcpointer") => Type::Pointer,
        (_, "struct") => Type::Struct(Struct {
            tag: children(node, "member")
                .find_map(|member| tags.get(member.attribute("values")?).copied()),
            extends: list(node, "structextends").map(str::to_owned).collect(),
            members: children(node, "member")
                .map(declaration)
                .collect::<Option<_>>()?,
        }),
        _ => return None,
    };
    Some((name.to_owned(), kind))
}

fn is_wide_enum(node: Node<'_, '_>, name: &str) -> bool {
    children(node.document().root_element(), "enums").any(|values| {
        values.attribute("name") == Some(name) && values.attribute("bitwidth") == Some("64")
    })
}
