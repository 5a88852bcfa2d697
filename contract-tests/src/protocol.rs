//! The rules that every response must keep, and assertions on how an operation ended.

use serde_json::Value;

use crate::assert_contains;

pub(crate) fn check(event: &Value, response: &Value) {
    let has = |key| response.get(key).is_some();
    let identifies =
        response["resourceModel"]["ClusterName"].is_string() && response["resourceModel"]["Name"].is_string();
    let is_valid = match (response["status"].as_str().unwrap(), event["action"].as_str().unwrap_or_default())
    {
        ("IN_PROGRESS", "READ" | "LIST") => false,
        ("IN_PROGRESS", _) => identifies && !has("errorCode") && has("callbackContext"),
        _ if has("callbackDelaySeconds") => false,
        ("FAILED", _) => has("errorCode") && has("message"),
        _ if has("errorCode") => false,
        (_, "DELETE") => !has("resourceModel"),
        (_, "LIST") => response["resourceModels"].is_array(),
        _ => identifies,
    };
    let is_short = response["message"].as_str().unwrap_or_default().chars().count() <= 1024;
    assert!(is_valid && is_short && !has_null(response), "this breaks the protocol: {response}");
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(members) => members.values().any(has_null),
        _ => value.is_null(),
    }
}

pub trait Verdict {
    /// Asserts success, and returns the model.
    fn succeeded(&self) -> &Value;
    /// Asserts this error code, and these parts in the message.
    fn failed(&self, code: &str, parts: &[&str]) -> &Value;
    fn says(&self, parts: &[&str]) -> &Value;
}

impl Verdict for Value {
    #[track_caller]
    fn succeeded(&self) -> &Value {
        assert_eq!(self["status"], "SUCCESS", "{}", self["message"]);
        &self["resourceModel"]
    }

    #[track_caller]
    fn failed(&self, code: &str, parts: &[&str]) -> &Value {
        assert_eq!(self["errorCode"], code, "{} {}", self["status"], self["message"]);
        self.says(parts)
    }

    #[track_caller]
    fn says(&self, parts: &[&str]) -> &Value {
        assert_contains(self["message"].as_str().unwrap_or_default(), parts);
        self
    }
}
