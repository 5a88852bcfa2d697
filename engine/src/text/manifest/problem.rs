//! What can be wrong with a manifest. Each message says what to change, and none quotes a value.

use super::{MAX_OBJECT_BYTES, MAX_OBJECTS};
use crate::base::{Failure, FailureKind};
use crate::text::yaml::{IncludesYamlProblem, Located, YamlProblem};

/// Why a manifest cannot be read, and where.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum ManifestError {
    #[error("Manifest, {0}")]
    At(#[from] Located<Problem>),
    #[error("Manifest has no objects; to remove them all, remove the resource from the template")]
    Empty,
    #[error("{origin}, {at}")]
    InFile { origin: String, at: Box<Located<Problem>> },
    #[error("{0}")]
    Together(Problem),
}

impl ManifestError {
    pub(super) fn within(origin: &str, at: Located<Problem>) -> Self {
        if origin == "Manifest" {
            Self::At(at)
        } else {
            Self::InFile { origin: origin.to_owned(), at: at.into() }
        }
    }
}

/// What is wrong at one spot.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum Problem {
    #[error(transparent)]
    Yaml(YamlProblem),
    #[error(
        "unknown variable ${{{0}}}; add it to Variables, write ${{!{0}}} to keep the text, \
         or set Substitution to DeclaredOnly"
    )]
    UnknownVariable(String),
    #[error("unknown variable ${{{name}}}; did you mean ${{{suggestion}}}?")]
    MisspeltVariable { name: String, suggestion: String },
    #[error("the text exceeds the limit of 64 MiB after substitution")]
    TooLargeSubstituted,
    #[error("the object exceeds the API server's limit of {} MiB", MAX_OBJECT_BYTES >> 20)]
    ObjectTooLarge,
    #[error("the manifest exceeds the limit of {MAX_OBJECTS} objects; split it over several resources")]
    TooManyObjects,
    #[error(
        "a key is empty, null, a list or a map; quote it, as also a template expression such as {{{{ x }}}}"
    )]
    InvalidKey,
    #[error("JSON has no infinity and no NaN; quote the value to make it a string")]
    NotFinite,
    #[error("the value does not fit its tag {0}")]
    TagMismatch(String),
    #[error("this is not a Kubernetes object; it needs apiVersion, kind and metadata.name")]
    NotAnObject,
    #[error("the object has a second {0}; is a `---` missing above it?")]
    MissingSeparator(String),
    #[error(
        "an unquoted value that starts with ! is a YAML tag, and would leave the value empty; put it in quotes"
    )]
    BareTag,
    #[error("the line has a no-break space, which YAML does not take for a space; replace it")]
    NoBreakSpace,
    #[error("values must be a map of names to values")]
    NotValues,
    #[error("the values exceed the limit of {} MiB", MAX_OBJECT_BYTES >> 20)]
    ValuesTooLarge,
    #[error("the object has no {0}; add it")]
    Missing(&'static str),
    #[error("generateName would make a new object on every retry; set metadata.name")]
    GeneratedName,
    #[error("{field} must be {expected}")]
    Malformed { field: String, expected: &'static str },
    #[error("{0} must be a string; put the value in quotes")]
    NotAString(String),
    #[error(
        "unknown annotation {0}; the known ones are cfn-eks/merge-selectors, on-existing, on-immutable, on-remove, prune, restore, wait and wave"
    )]
    UnknownAnnotation(String),
    #[error("{object} is already defined in document {document}, line {line}; remove or rename one of them")]
    Duplicate { object: String, document: usize, line: usize },
    #[error("{object} is already defined in {first}; remove or rename one of them")]
    DuplicateOf { object: String, first: String },
}

impl IncludesYamlProblem for Problem {
    fn from_yaml(problem: YamlProblem) -> Self {
        Self::Yaml(problem)
    }
}

/// Text that is pasted from a web page looks right and is not. Says so if that may be the cause.
pub(super) fn explained_by(found: Located<Problem>, text: &str) -> Located<Problem> {
    let is_structural = matches!(
        found.problem,
        Problem::Yaml(YamlProblem::Syntax { .. }) | Problem::NotAnObject | Problem::NotValues
    );
    // The parser may notice only on the next line.
    let mut nearby = (1..).zip(text.lines()).skip(found.line.saturating_sub(2)).take(2);
    match nearby
        .find(|(_, line)| line.trim_start_matches(' ').starts_with('\u{a0}') || line.contains(":\u{a0}"))
    {
        Some((line, _)) if is_structural => Located { line, problem: Problem::NoBreakSpace, ..found },
        _ => found,
    }
}

impl From<ManifestError> for Failure {
    fn from(error: ManifestError) -> Self {
        Self::new(FailureKind::Invalid, error.to_string())
    }
}
