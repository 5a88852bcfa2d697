//! The items of `WaitFor` and `Outputs`: what they ask of an object, and whether it gives that.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::{Failure, FailureKind};
use crate::json::Lenient;
use crate::jsonpath::{JsonPath, JsonPathError};
use crate::readiness::{describe, is_stale};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// As kubectl takes it: `deploy`, `Deployment` or `deployments.apps`.
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) question: Question,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    /// `Ready`, or `Ready=False`.
    Condition(String),
    /// Any value will do if there is none to equal.
    Field {
        path: String,
        equals: Option<String>,
    },
    Output(String),
}

pub(crate) enum Answer {
    Value(String),
    NotYet(String),
}

impl Probe {
    pub fn new(object: &str, namespace: &str, question: Question) -> Result<Self, Failure> {
        let (kind, name) = object.split_once('/').unwrap_or_default();
        let probe = Self { kind: kind.into(), name: name.into(), namespace: namespace.into(), question };
        if kind.is_empty() || matches!(name, "" | "." | "..") || name.contains('/') {
            let cause = format!("{}: Object must be kind/name, such as service/web", probe.property());
            return Err(Failure::new(FailureKind::Invalid, cause));
        }
        if let Question::Field { path, .. } | Question::Output(path) = &probe.question {
            JsonPath::parse(path).map_err(|error| probe.refuse(error))?;
        }
        if ["secret", "secrets"].contains(&kind.to_lowercase().trim_end_matches('.').trim_end_matches(".v1"))
        {
            probe.refuse_secret_output()?;
        }
        Ok(probe)
    }

    pub(crate) fn is_output(&self) -> bool {
        matches!(self.question, Question::Output(_))
    }

    pub(crate) fn refuse_secret_output(&self) -> Result<(), Failure> {
        if self.is_output() {
            Err(self.refuse("it would show a Secret's value to all who can see the stack"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn refuse(&self, reason: impl fmt::Display) -> Failure {
        Failure::new(FailureKind::Invalid, format!("{self}: {reason}"))
    }

    pub(crate) fn ask(&self, object: &Value) -> Result<Answer, JsonPathError> {
        let (path, equals) = match &self.question {
            Question::Condition(condition) => return Ok(has_condition(object, condition)),
            Question::Field { path, equals } => (path, equals.as_ref()),
            Question::Output(path) => (path, None),
        };
        Ok(match (JsonPath::parse(path)?.evaluate(object)?, equals) {
            _ if path.contains("status") && is_stale(object, &object["status"]) => {
                Answer::NotYet("its controller has not seen the change yet".into())
            }
            (None, _) => Answer::NotYet(format!("{path} has no value")),
            (Some(value), Some(wanted)) if value != *wanted => Answer::NotYet(match object["kind"].text() {
                "Secret" => format!("{path} has another value"),
                _ => format!("{path} is \"{value}\", not \"{wanted}\""),
            }),
            (Some(value), _) => Answer::Value(value),
        })
    }

    fn property(&self) -> &'static str {
        if self.is_output() { "Outputs" } else { "WaitFor" }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}/{}", self.property(), self.kind, self.name)
    }
}

/// As `kubectl wait --for=condition=…`.
fn has_condition(object: &Value, wanted: &str) -> Answer {
    let (name, status) = wanted.split_once('=').unwrap_or((wanted, "True"));
    let conditions = object["status"]["conditions"].items();
    let Some(found) = conditions.iter().find(|found| found["type"].text().eq_ignore_ascii_case(name)) else {
        let others: Vec<&str> = conditions.iter().map(|other| other["type"].text()).collect();
        let hint = if others.is_empty() { String::new() } else { format!(", only {}", others.join(", ")) };
        return Answer::NotYet(format!("it has no {name} condition{hint}"));
    };
    let report = if found.get("observedGeneration").is_some() { found } else { &object["status"] };
    if is_stale(object, report) {
        Answer::NotYet(format!("its {name} condition is about an earlier generation"))
    } else if found["status"].text().eq_ignore_ascii_case(status) {
        Answer::Value(String::new())
    } else {
        Answer::NotYet(describe(found))
    }
}
