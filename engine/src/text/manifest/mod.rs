//! Reads manifest text into objects, as kubectl reads it.

mod convert;
mod normalize;
mod problem;
mod substitution;
mod template;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use self::convert::{Converter, Misread};
use self::problem::explained_by;
pub use self::problem::{ManifestError, Problem};
pub use self::substitution::{Mode, Substitutions};
pub use self::template::Template;
pub use crate::base::redact::redact_secrets;
use crate::base::{FieldRules, Lenient, Object, ObjectId, annotations, split_api_version};
use crate::text::yaml::{self, Content, Located, Node};

/// The most objects that one resource may have.
pub const MAX_OBJECTS: usize = 10_000;
/// The API server's limit on a request.
const MAX_OBJECT_BYTES: usize = 3 << 20;

/// An object and where it was written. Its namespace is still as written, because only the
/// cluster knows which kinds have one.
#[derive(Clone, Debug)]
pub struct Written {
    /// Its namespace is still as it was written.
    pub object: Object,
    /// The property or the file.
    pub origin: Rc<str>,
    /// Counts from 1. Empty documents do not count.
    pub document: usize,
    /// Where it starts, from 1.
    pub line: usize,
}

impl Written {
    pub(crate) fn location(&self) -> String {
        format!("{}, document {}, line {}", self.origin, self.document, self.line)
    }
}

/// The property `Manifest`.
pub fn read(text: &str, substitutions: &Substitutions) -> Result<Vec<Written>, ManifestError> {
    let objects = read_file("Manifest", text, substitutions)?;
    if objects.is_empty() { Err(ManifestError::Empty) } else { Ok(objects) }
}

/// Reads one of several files, which may have no object. Errors name it as `origin`.
pub fn read_file(
    origin: &str,
    text: &str,
    substitutions: &Substitutions,
) -> Result<Vec<Written>, ManifestError> {
    read_large_file(origin, text, substitutions)
}

/// As [`read_file`], but a text that is given by value is freed before it is parsed.
pub fn read_large_file(
    origin: &str,
    text: impl AsRef<str>,
    substitutions: &Substitutions,
) -> Result<Vec<Written>, ManifestError> {
    let (masked, tokens) = substitution::mask(text.as_ref(), substitutions);
    drop(text);
    let objects = read_masked(origin, &masked, Converter::new(&tokens), Author::User)
        .map_err(|problem| ManifestError::within(origin, explained_by(problem, &masked)))?;
    refuse_duplicates(&objects).map(|()| objects)
}

/// Reads what a program has rendered, which has no placeholders.
pub fn read_output(origin: &str, text: &str) -> Result<Vec<Written>, ManifestError> {
    read_verbatim(origin, text, Author::User).map_err(|problem| ManifestError::within(origin, problem))
}

/// Reads objects or hooks of a release, as Helm reads them. One that has only a `generateName` has that as the
/// name in its ID.
pub fn read_chart_output(origin: &str, text: &str) -> Result<Vec<Written>, ManifestError> {
    read_verbatim(origin, text, Author::Hook).map_err(|problem| ManifestError::within(origin, problem))
}

/// Who has written a text. A user cannot mend someone else's chart, so there we take whatever Helm takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    User,
    Chart,
    /// A chart's hook, which may also have a `generateName`.
    Hook,
}

pub(crate) fn read_verbatim(
    origin: &str,
    text: &str,
    author: Author,
) -> Result<Vec<Written>, Located<Problem>> {
    let no_substitutions = Substitutions::default();
    let (_, tokens) = substitution::mask("", &no_substitutions);
    let converter = Converter::new(&tokens);
    read_masked(
        origin,
        text,
        if author == Author::User { converter } else { converter.taking_bare_tags() },
        author,
    )
}

/// The limits on one text hold for several together.
pub fn check_totals(objects: usize, bytes: usize) -> Result<(), ManifestError> {
    if objects > MAX_OBJECTS {
        Err(ManifestError::Together(Problem::TooManyObjects))
    } else if bytes > yaml::MAX_EXPANDED_BYTES {
        Err(ManifestError::Together(Problem::TooLargeSubstituted))
    } else {
        Ok(())
    }
}

fn read_masked(
    origin: &str,
    masked: &str,
    converter: Converter,
    author: Author,
) -> Result<Vec<Written>, Located<Problem>> {
    let mut reader = Reader { converter, author, origin: origin.into(), objects: Vec::new(), bytes: 0 };
    let read = |document: yaml::Document, list: Option<&Node>| {
        reader.read(&document.root, document.number, list).map_err(|(line, problem)| Located {
            document: document.number,
            line,
            problem,
        })
    };
    yaml::documents_or_items(masked, author != Author::User, |node| list_items(node).is_some(), read)?;
    Ok(reader.objects)
}

/// Reads a Helm values file into a map for each document.
pub fn read_values(text: &str, substitutions: &Substitutions) -> Result<Vec<Value>, Located<Problem>> {
    let (masked, tokens) = substitution::mask(text, substitutions);
    let mut converter = Converter::new(&tokens);
    let mut maps = Vec::new();
    yaml::documents(&masked, |yaml::Document { number, root }| {
        let map = match &*root {
            root if !root.is_mapping() => Err((root.line, Problem::NotValues)),
            root if root.size > MAX_OBJECT_BYTES => Err((root.line, Problem::ValuesTooLarge)),
            root => converter.value(root),
        };
        maps.push(map.map_err(|(line, problem)| Located { document: number, line, problem })?);
        Ok::<_, Located<Problem>>(())
    })
    .map_err(|problem| explained_by(problem, text))?;
    Ok(maps)
}

pub(crate) fn refuse_duplicates(objects: &[Written]) -> Result<(), ManifestError> {
    let mut seen = HashMap::with_capacity(objects.len());
    for written in objects {
        if let Some(first) = seen.insert(&written.object.id, written) {
            let object = written.object.id.to_string();
            let document = first.document;
            let line = first.line;
            let problem = if first.origin == written.origin {
                Problem::Duplicate { object, document, line }
            } else {
                Problem::DuplicateOf { object, first: first.location() }
            };
            return Err(ManifestError::within(
                &written.origin,
                Located { document: written.document, line: written.line, problem },
            ));
        }
    }
    Ok(())
}

struct Reader<'a> {
    converter: Converter<'a>,
    author: Author,
    origin: Rc<str>,
    objects: Vec<Written>,
    /// Of the objects as JSON, which escapes and base64 make longer than the text.
    bytes: usize,
}

impl Reader<'_> {
    fn read(&mut self, node: &Node, document: usize, list: Option<&Node>) -> Result<(), Misread> {
        match list_items(node) {
            Some(Content::Sequence(items)) => {
                items.iter().try_for_each(|item| self.read(item, document, Some(node)))
            }
            Some(_) => Ok(()),
            None => {
                let object = self.object(node, list)?;
                self.objects.push(Written {
                    object,
                    origin: Rc::clone(&self.origin),
                    document,
                    line: node.line,
                });
                Ok(())
            }
        }
    }

    fn object(&mut self, node: &Node, list: Option<&Node>) -> Result<Object, Misread> {
        let here = |problem| (node.line, problem);
        if self.objects.len() == MAX_OBJECTS {
            return Err(here(Problem::TooManyObjects));
        }
        if node.size > MAX_OBJECT_BYTES {
            return Err(here(Problem::ObjectTooLarge));
        }
        if self.author == Author::User {
            refuse_run_together(node)?;
        }
        let Value::Object(mut fields) = self.converter.value(node)? else {
            return Err(here(Problem::NotAnObject));
        };
        // The items of a typed list, such as a ConfigMapList, may leave their type out.
        if let Some((api_version, kind)) = list.and_then(item_type).filter(|_| !fields.contains_key("kind")) {
            fields.insert("kind".into(), kind.into());
            fields.entry("apiVersion").or_insert(api_version.into());
        }
        let blanked = normalize::nulls_in_text(&fields);
        let name = normalize::normalize(&mut fields, self.author == Author::Hook).map_err(here)?;

        let body = Value::Object(fields);
        // Hooks and the objects of `crds` folders pass no later check.
        if self.author != Author::User && body["metadata"]["annotations"][annotations::RESTORE].is_string() {
            let expected = "on a patch, and a release patches nothing";
            return Err(here(Problem::Malformed { field: annotations::RESTORE.into(), expected }));
        }
        let (group, version) = split_api_version(body["apiVersion"].text());
        let id = ObjectId {
            group: group.into(),
            kind: body["kind"].text().into(),
            namespace: body["metadata"]["namespace"].as_str().map(Into::into),
            name,
        };
        let text =
            serde_json::value::to_raw_value(&body).ok().filter(|text| text.get().len() <= MAX_OBJECT_BYTES);
        let text = text.ok_or(here(Problem::ObjectTooLarge))?;
        self.bytes += text.get().len();
        if self.bytes > yaml::MAX_EXPANDED_BYTES {
            return Err(here(Problem::TooLargeSubstituted));
        }
        Ok(Object { id, version: version.into(), body: text.into(), blanked, rules: FieldRules::default() })
    }
}

/// kubectl lets the last of two equal keys win. Here that would prune the object before it.
fn refuse_run_together(object: &Node) -> Result<(), Misread> {
    let Content::Mapping(entries) = &object.content else { return Ok(()) };
    let named = |name| {
        entries.iter().filter(move |(key, _)| key.text() == Some(name)).map(move |(key, _)| (key.line, name))
    };
    let repeated = ["apiVersion", "kind", "metadata"].into_iter().filter_map(|name| named(name).nth(1)).min();
    repeated.map_or(Ok(()), |(line, name)| Err((line, Problem::MissingSeparator(name.into()))))
}

/// The items of a `List`, or of a bare sequence, which is what `Fn::ToJsonString` makes of a list.
fn list_items(node: &Node) -> Option<&Content> {
    if matches!(node.content, Content::Sequence(_)) {
        return Some(&node.content);
    }
    let kind = node.get("kind")?.text()?;
    let items =
        node.get("items").filter(|items| items.is_null() || matches!(items.content, Content::Sequence(_)))?;
    kind.ends_with("List").then_some(&items.content)
}

fn item_type(list: &Node) -> Option<(&str, &str)> {
    let kind = list.get("kind")?.text()?.strip_suffix("List").filter(|kind| !kind.is_empty())?;
    Some((list.get("apiVersion")?.text()?, kind))
}
