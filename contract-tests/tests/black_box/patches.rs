//! `Patches`.

use cfn_eks_contract_tests::helm::{HELM_3, HELM_4, hook};
use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Verdict, World};
use serde_json::json;

#[test]
fn strategic_merge_and_json_patches_change_their_targets_in_both_types() {
    for is_release in [false, true] {
        let world = World::default();
        let documents = [
            deployment_with("env: [{name: A, value: a}, {name: B, value: b}]"),
            with_metadata(&config_map("web-a", "'007'"), "labels: {tier: front}"),
            config_map("web-b", "one"),
            config_map("other", "one"),
            "{apiVersion: unknown.example/v1, kind: Monitor, metadata: {name: unwanted}}".into(),
        ];
        let documents = documents.each_ref().map(String::as_str);
        let documents = if is_release { &documents[..4] } else { &documents[..] };
        let removed =
            if is_release { json!({"Name": "settings"}) } else { json!({"Group": "unknown.example"}) };
        let properties = json!({
            "Variables": {"Text": "a: \"b\"\n${c}", "Count": 2},
            "Patches": [
                {"Patch": container_patch("env: [{name: A, $patch: delete}, {name: C, value: ${Text}}]")},
                {"Patch": "- {op: add, path: /spec/replicas, value: ${Count}}", "Target": {"Kind": "Deployment", "Namespace": world.name}},
                {"Patch": "data: {added: x}", "Target": {"Kind": "ConfigMap", "Name": "web-.*"}},
                {"Patch": "data: {added: null, front: yes}", "Target": {"LabelSelector": "tier in (front)"}},
                {"Patch": "$patch: delete", "Target": removed},
            ],
        });
        match is_release {
            true => world.release("App").create(&world.chart(documents, properties)),
            false => world.resource("Web").create(&world.manifest_with(documents, properties)),
        }
        .succeeded();
        let spec = world.get("deployment/web")["spec"].take();
        let env = json!([{"name": "C", "value": "a: \"b\"\n${c}"}, {"name": "B", "value": "b"}]);
        assert_eq!((&spec["replicas"], &spec["template"]["spec"]["containers"][0]["env"]), (&json!(2), &env));
        assert_eq!(
            ["web-a", "web-b", "other", "settings"]
                .map(|name| world.get(&format!("configmap/{name}"))["data"].clone()),
            [
                json!({"key": "007", "front": "yes"}),
                json!({"key": "one", "added": "x"}),
                json!({"key": "one"}),
                json!(null)
            ]
        );
    }
}

#[test]
fn hooks_are_patched_too_and_helm_rolls_back_to_the_patched_objects() {
    let world = World::default();
    let objects = [config_map("a", "one"), hook(&job("crash", "", ""), "pre-install,pre-upgrade", &[])];
    let patched = |value: &str| {
        let mend = json!({"Patch": "[{op: replace, path: /spec/template/spec/containers/0/image, value: 'app:1'}]", "Target": {"Kind": "Job"}});
        world
            .chart(&[&objects[0], &objects[1]], json!({"Patches": [{"Patch": config_map("a", value)}, mend]}))
    };
    let mut app = world.release("App");
    app.create(&patched("first")).succeeded();
    app.update(&patched("second")).succeeded();
    world.helm(HELM_4, "rollback app 1", &[]);
    assert_eq!(world.get("configmap/a")["data"]["key"], "first");
    world.helm(HELM_3, "uninstall app", &[]);
    assert!(!world.exists("configmap/a") && !world.exists("configmap/settings"));
}

#[test]
fn a_patch_that_matches_nothing_or_does_not_fit_is_refused_before_any_write() {
    let world = World::default();
    for (patch, expected) in [
        (json!({"Patch": config_map("b", "x")}), "Patches[0] matches no object"),
        (
            json!({"Patch": "data: {}", "Target": {"Name": "a", "Namespace": "other"}}),
            "Patches[0] matches no object",
        ),
        (
            json!({"Patch": "[{op: remove, path: /data/none}]", "Target": {"Name": "a"}}),
            "Patches[0]: kustomize: ",
        ),
        (json!({"Patch": "[{op: remove, path: /data}]"}), "a JSON patch needs a Target"),
        (json!({"Patch": "data: {}"}), "needs kind and metadata.name"),
        (json!({"Patch": "data: {}", "Target": {"Name": "("}}), "is not a regular expression"),
        (json!({"Patch": "a: b\n c: d"}), "Patches[0]: document 1, line 2"),
        (json!({"Patch": "$patch: delete", "Target": {}}), "removed every object"),
        (
            json!({"Patch": "metadata: {annotations: {config.kubernetes.io/local-config: 'true'}}", "Target": {}}),
            "has dropped an object",
        ),
    ] {
        let properties = world.manifest_with(&[&config_map("a", "one")], json!({"Patches": [patch]}));
        world.resource("Web").create(&properties).failed("InvalidRequest", &[expected]);
    }
    let emptied = world.chart(&[], json!({"Patches": [{"Patch": "$patch: delete", "Target": {}}]}));
    world.release("App").create(&emptied).failed("InvalidRequest", &["removed every object"]);
    assert_eq!(world.writes(), []);
}
