//! Turns the Rust models into schemas in the dialect of the CloudFormation registry.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::manifest::{MAX_TIMEOUT_SECONDS, Manifest};

pub const MANIFEST_TYPE_NAME: &str = "AWS::EKS::Manifest";

/// The content of `aws-k8s-manifest.json`.
pub fn manifest_schema() -> Value {
    let model = describe::<Manifest>();
    // GetCallerIdentity needs no permission.
    let permissions = json!(["eks:DescribeCluster"]);
    // The handler must time out before CloudFormation does, because only it can say why.
    let changing = json!({"permissions": permissions, "timeoutInMinutes": MAX_TIMEOUT_SECONDS / 60 + 5});
    let identifier = json!(["/properties/ClusterName", "/properties/Name"]);
    json!({
        "typeName": MANIFEST_TYPE_NAME,
        "description": model["description"],
        "properties": model["properties"],
        "required": model["required"],
        "additionalProperties": false,
        "primaryIdentifier": identifier,
        "createOnlyProperties": identifier,
        "readOnlyProperties": ["/properties/Revision", "/properties/LoadBalancerHostname"],
        "tagging": {"taggable": false},
        "handlers": {
            "create": changing,
            "read": {"permissions": permissions},
            "update": changing,
            "delete": changing,
            "list": {
                "permissions": permissions,
                "handlerSchema": {
                    "properties": {"ClusterName": {"$ref": "resource-schema.json#/properties/ClusterName"}},
                    "required": ["ClusterName"],
                },
            },
        },
    })
}

pub(crate) fn describe<T: JsonSchema>() -> Value {
    SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(to_registry_dialect))
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// The registry has one type for each property, no null, and no Rust number formats.
fn to_registry_dialect(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".into(), only);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_schema_is_current() {
        let committed: Value = serde_json::from_str(include_str!("../../aws-k8s-manifest.json")).unwrap();
        assert_eq!(committed, manifest_schema(), "run `make schema`");
    }

    #[test]
    fn every_property_has_one_type_and_a_description() {
        for (name, property) in manifest_schema()["properties"].as_object().unwrap() {
            assert!(property["type"].is_string(), "{name}");
            assert!(property["description"].is_string(), "{name}");
        }
    }
}
