//! The items of `WaitFor` and `Outputs`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::common::NAMESPACE_PATTERN;

/// A condition, or the value of a field, to wait for. Give either `Condition` or `JsonPath`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct WaitFor {
    /// The object, as kubectl names it: `deployment/web` or `nodepools.karpenter.sh/default`.
    pub object: String,

    /// Its namespace. The default is the resource's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = NAMESPACE_PATTERN))]
    pub namespace: Option<String>,

    /// A condition that must be true, such as `Ready`, or have a status, such as `Degraded=False`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,

    /// A field that must have a value, in kubectl's JSONPath: `{.status.phase}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_path: Option<String>,

    /// The value that `JsonPath` must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equals: Option<String>,
}

/// A value to read from any object but a Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Output {
    /// The object, as kubectl names it: `service/web`.
    pub object: String,

    /// Its namespace. The default is the resource's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = NAMESPACE_PATTERN))]
    pub namespace: Option<String>,

    /// The value, in kubectl's JSONPath: `{.spec.clusterIP}`.
    pub json_path: String,
}
