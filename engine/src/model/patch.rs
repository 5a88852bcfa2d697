//! What a patch remembers of someone else's object.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::FieldPath;

/// Null stands for no value, and an empty map for a map or item whose parts are listed themselves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PatchedField {
    pub path: FieldPath,
    /// False once it has left the patch.
    pub wanted: bool,
    pub value: Value,
    pub earlier: Value,
    /// The names and operations of the managers that had it.
    pub earlier_managers: Vec<(String, String)>,
    /// The patch has removed this key. No manager has an absent key, so its absence shows that it is still the patch's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub removed: bool,
}

impl PatchedField {
    /// A key that gets a value again stays `removed`, since the record is written before the object.
    pub fn is_removal(&self) -> bool {
        self.removed && self.value.is_null()
    }
}
