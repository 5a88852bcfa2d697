//! Substitution in files that another program will read, which may hold YAML inside their strings.

use serde_json::Value;

use super::convert::Converter;
use super::substitution::{self, Tokens};
use super::{Problem, Substitutions};
use crate::yaml::{self, Located};

/// A text whose placeholders have been swapped for tokens. Any part of it can be filled in, as YAML
/// or as plain text.
pub struct Template<'a> {
    original: &'a str,
    masked: String,
    tokens: Tokens<'a>,
}

impl<'a> Template<'a> {
    pub fn new(original: &'a str, substitutions: &'a Substitutions) -> Self {
        let (masked, tokens) = substitution::mask(original, substitutions);
        Self { original, masked, tokens }
    }

    /// The text with its tokens.
    pub fn masked(&self) -> &str {
        &self.masked
    }

    /// Whether substitution leaves it as it is.
    pub fn is_literal(&self) -> bool {
        self.masked == self.original
    }

    pub fn fill_text(&self, part: &str) -> Result<String, Located<Problem>> {
        self.tokens.expand(part).map(String::from).map_err(|failure| Located {
            document: 1,
            line: 1 + part[..failure.offset].matches('\n').count(),
            problem: failure.problem,
        })
    }

    pub fn fill_yaml(&self, part: &str) -> Result<Vec<Value>, Located<Problem>> {
        documents(part, &self.tokens).map_err(|problem| problem.explained_by(part))
    }

    /// The same documents, with the tokens still in their strings.
    pub fn unfilled(&self, part: &str) -> Result<Vec<Value>, Located<Problem>> {
        documents(part, &substitution::mask("", &Substitutions::default()).1)
    }
}

fn documents(text: &str, tokens: &Tokens) -> Result<Vec<Value>, Located<Problem>> {
    let (mut converter, mut documents) = (Converter::as_kustomize(tokens), Vec::new());
    yaml::documents(text, |yaml::Document { number, root }| {
        let value =
            converter.value(&root).map_err(|(line, problem)| Located { document: number, line, problem })?;
        documents.push(value);
        Ok::<_, Located<Problem>>(())
    })?;
    Ok(documents)
}
