//! Parses a crate, from `lib.rs` down, into its modules and the paths that each one writes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree};

pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;
pub type Segments = Vec<String>;
pub type Modules = BTreeMap<Segments, Module>;

#[derive(Default)]
pub struct Module {
    pub file: String,
    /// Each path, with its line.
    pub paths: Vec<(Segments, usize)>,
    /// The names that `use` brings in, and their paths.
    pub uses: BTreeMap<String, Segments>,
}

pub fn load(read: Read<'_>) -> Result<Modules> {
    let mut modules = Modules::new();
    load_file(read, Vec::new(), &mut modules)?;
    Ok(modules)
}

fn load_file(read: Read<'_>, name: Segments, modules: &mut Modules) -> Result<()> {
    let files = match name.join("/") {
        root if root.is_empty() => vec!["lib.rs".to_owned()],
        stem => vec![format!("{stem}.rs"), format!("{stem}/mod.rs")],
    };
    let (file, text) = files
        .iter()
        .find_map(|file| Some((file, read(file)?)))
        .with_context(|| format!("cannot read src/{}", files.join(" or src/")))?;
    let syntax = syn::parse_file(&text).with_context(|| format!("cannot parse src/{file}"))?;
    load_items(read, name, file, &syntax.items, modules)
}

fn load_items(
    read: Read<'_>,
    name: Segments,
    file: &str,
    items: &[Item],
    modules: &mut Modules,
) -> Result<()> {
    let mut collector = Collector {
        module: modules.entry(name.clone()).or_default(),
        children: Vec::new(),
    };
    file.clone_into(&mut collector.module.file);
    items.iter().for_each(|item| collector.visit_item(item));
    for child in collector.children {
        if child
            .attrs
            .iter()
            .any(|attribute| attribute.path().is_ident("path"))
        {
            bail!(
                "src/{file}: the check cannot follow `#[path]` on `mod {}`",
                child.ident
            );
        }
        let name = [&name[..], &[child.ident.to_string()]].concat();
        match &child.content {
            Some((_, items)) => load_items(read, name, file, items, modules)?,
            None => load_file(read, name, modules)?,
        }
    }
    Ok(())
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let lists = attributes
        .iter()
        .filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("cfg")).any(|list| {
        let condition = list.tokens.to_string().replace(' ', "");
        condition == "test" || condition.starts_with("all(test,")
    })
}

struct Collector<'a, 'ast> {
    module: &'a mut Module,
    children: Vec<&'ast syn::ItemMod>,
}

impl Collector<'_, '_> {
    fn add(&mut self, path: Segments, at: &Ident) {
        self.module.paths.push((path, at.span().start().line));
    }

    fn use_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |last: &dyn ToString| [prefix, &[last.to_string()]].concat();
        let (last, name) = match tree {
            UseTree::Path(path) => return self.use_tree(&with(&path.ident), &path.tree),
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.use_tree(prefix, tree));
            }
            UseTree::Glob(glob) => {
                let line = glob.star_token.span.start().line;
                return self.module.paths.push((with(&"*"), line));
            }
            UseTree::Name(name) => (&name.ident, name.ident.to_string()),
            UseTree::Rename(rename) => (&rename.ident, rename.rename.to_string()),
        };
        let name = prefix
            .last()
            .filter(|_| name == "self")
            .cloned()
            .unwrap_or(name);
        self.module.uses.insert(name, with(last));
        self.add(with(last), last);
    }

    /// The body of a macro has no grammar, so any names joined by `::` count as a path.
    fn tokens(&mut self, prefix: &[String], tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let is_colon =
            |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == ':');
        let mut path = prefix.to_vec();
        for (index, token) in tokens.iter().enumerate() {
            let goes_on = tokens
                .get(index + 1..index + 3)
                .is_some_and(|next| next.iter().all(is_colon));
            match token {
                TokenTree::Ident(name) => {
                    path.push(name.to_string());
                    if goes_on {
                        continue;
                    }
                    if path.len() > 1 {
                        self.add(path, name);
                    }
                }
                _ if is_colon(token) => continue,
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    self.tokens(&path, group.stream());
                }
                _ => {
                    // The path may go on with a macro's variable or with generic arguments.
                    if path.len() > prefix.len().max(1) {
                        self.module.paths.push((path, token.span().start().line));
                    }
                    if let TokenTree::Group(group) = token {
                        self.tokens(&[], group.stream());
                    }
                }
            }
            path = prefix.to_vec();
        }
    }
}

impl<'ast> Visit<'ast> for Collector<'_, 'ast> {
    fn visit_item(&mut self, item: &'ast Item) {
        let attributes = match item {
            Item::Const(item) => &item.attrs[..],
            Item::Enum(item) => &item.attrs,
            Item::Fn(item) => &item.attrs,
            Item::Impl(item) => &item.attrs,
            Item::Macro(item) => &item.attrs,
            Item::Mod(item) => &item.attrs,
            Item::Static(item) => &item.attrs,
            Item::Struct(item) => &item.attrs,
            Item::Trait(item) => &item.attrs,
            Item::Type(item) => &item.attrs,
            Item::Use(item) => &item.attrs,
            _ => &[],
        };
        match item {
            _ if is_for_tests(attributes) => {}
            Item::Mod(child) => self.children.push(child),
            Item::Use(item) => self.use_tree(&[], &item.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        if !matches!(item, ImplItem::Fn(method) if is_for_tests(&method.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        if path.segments.len() > 1 {
            let names = path
                .segments
                .iter()
                .map(|segment| segment.ident.to_string());
            self.add(names.collect(), &path.segments[0].ident);
        }
        visit::visit_path(self, path);
    }

    /// Called for the bodies of macros and the arguments of attributes.
    fn visit_token_stream(&mut self, tokens: &'ast TokenStream) {
        self.tokens(&[], tokens.clone());
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}
}
