//! Reads YAML and JSON text into trees that remember their lines.
//!
//! Aliases share their node and are never expanded here. Each node knows its expanded size and
//! depth, so an alias bomb is refused in the time that it takes to read its text.

mod node;
mod parse;
mod scalar;

pub use node::{Content, Entry, Node};
pub use parse::{Document, documents};
pub use scalar::resolve_plain;

pub const MAX_EXPANDED_BYTES: usize = 64 << 20;
pub const MAX_DEPTH: usize = 200;

/// Text that could not be read. It never quotes the text, which may hold secrets.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum YamlProblem {
    #[error("invalid YAML at column {column}: {reason}")]
    Syntax { column: usize, reason: String },
    #[error("an alias refers to the node that contains it; remove the alias")]
    RecursiveAlias,
    #[error("`<<` needs a map or a list of maps; quote it if it is an ordinary key")]
    InvalidMerge,
    #[error("the text exceeds the limit of 64 MiB after alias expansion")]
    TooLarge,
    #[error("the nesting exceeds the limit of {MAX_DEPTH} levels")]
    TooDeep,
}

/// A problem and where it is. Documents and lines count from 1, and empty documents do not count.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("document {document}, line {line}: {problem}")]
pub struct Located<Problem> {
    pub document: usize,
    pub line: usize,
    pub problem: Problem,
}
