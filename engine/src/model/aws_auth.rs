//! Who wants which entry of `aws-auth`. A list of these is stored in its annotation `cfn-eks/entries`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuthEntry {
    pub list: String,
    pub key: String,
    pub earlier: Option<Value>,
    /// The holder whose `overwrite` keeps `earlier` from coming back. The value stays for that holder's rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forgotten_by: Option<String>,
    /// The last one is in force.
    pub claims: Vec<AuthClaim>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuthClaim {
    pub holder: String,
    pub entry: Value,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub on_remove: String,
    /// The holder first claimed the entry under `overwrite`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overwritten: bool,
}
