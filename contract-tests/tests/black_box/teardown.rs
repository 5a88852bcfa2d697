//! Deletes that something holds up.

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Resource, SANDBOX, Verdict, World, eventually, run};
use serde_json::json;

/// A delete has the timeout of the operation before it. A busy namespace controller needs much of it.
fn impatient<'a>(world: &'a World, documents: &[&str]) -> Resource<'a> {
    let mut web = world.resource("Web");
    web.create(&world.manifest(documents)).succeeded();
    web.update(&world.manifest_with(documents, json!({"TimeoutSeconds": 40}))).succeeded();
    web
}

#[test]
fn a_finalizer_is_named_with_its_object_when_the_time_is_up_also_inside_a_namespace() {
    let held = with_metadata(&config_map("held", "one"), "finalizers: [example.com/cleanup]");
    for (ours, expected) in [
        (held.as_str(), "/held is still being deleted, held by the finalizer example.com/cleanup"),
        (NAMESPACE, "ConfigMap @/held"),
    ] {
        let world = World::default();
        let web = impatient(&world, &[ours]);
        if ours == NAMESPACE {
            world.create_foreign(&[&held]);
        }
        web.delete().failed("NotStabilized", &[&world.fill(expected), "example.com/cleanup"]);
        world.kubectl(r#"patch configmap/held --type=merge --patch={"metadata":{"finalizers":null}}"#, "");
        eventually("it has gone", || {
            !world.exists(if ours == NAMESPACE { "namespace/@" } else { "configmap/held" })
        });
        web.delete().succeeded();
    }
}

#[test]
fn a_webhook_whose_pods_are_gone_is_named_with_the_way_out() {
    let world = World::default();
    let web = impatient(&world, &[&config_map("a", "one")]);
    let webhook =
        UNREACHABLE_WEBHOOK.replace("CREATE, UPDATE", "DELETE").replace("down.example.com", "@.example.com");
    world.create_foreign(&[
        &webhook.replace("url: 'https://127.0.0.1:1'", "service: {namespace: @, name: gone}")
    ]);
    let dry_run = ["delete", "configmap/a", "--dry-run=server", "--namespace", &world.name];
    eventually("the webhook is in use", || !run(SANDBOX.kubectl().unwrap().args(dry_run)).0);
    let way_out = world.fill("delete validatingwebhookconfiguration @");
    web.delete().failed("NotStabilized", &["/a: ", r#"service "gone" not found"#, &way_out]);
    world.kubectl(&way_out, "");
    web.delete().succeeded();
    assert!(!world.exists("configmap/a"));
}

#[test]
fn what_is_kept_or_spared_is_reported() {
    let world = World::default();
    let mut web = world.resource("Web");
    web.create(&world.manifest(&[NAMESPACE, &annotated(&config_map("a", "one"), "cfn-eks/on-remove: keep")]))
        .succeeded();
    let notes = ["Kept ConfigMap @/a: it is annotated keep", "Kept Namespace @: it holds ConfigMap @/a"]
        .map(|note| world.fill(note));
    web.delete().says(&[&notes[0], &notes[1]]).succeeded();
}

#[test]
fn a_namespace_is_spared_for_an_object_that_was_adopted_in_it() {
    let world = World::default();
    let mut web = world.resource("Web");
    web.create(&world.manifest(&[NAMESPACE])).succeeded();
    world.create_foreign(&[&config_map("a", "theirs")]);
    web.update(&world.manifest_with(&[NAMESPACE, &config_map("a", "ours")], json!({"OnExisting": "Adopt"})))
        .succeeded();
    web.delete().says(&["it holds ConfigMap"]).succeeded();
    assert!(world.exists("configmap/a"));
}
