//! Readiness of the kinds of well-known operators. The test plays the operator.

use std::thread;

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Verdict, World, eventually};
use serde_json::{Value, json};

fn conditions(all: &[(&str, &str)]) -> Value {
    json!({"conditions": all.iter().map(|(name, status)| json!({"type": name, "status": status, "message": "so says the operator"})).collect::<Vec<_>>()})
}

/// Creates an object of the kind, and gives it each status in turn. Returns the operation's end.
fn reconcile(group: &str, kind: &str, timeout: u32, statuses: &[Value]) -> Value {
    let (world, plural) = (World::default(), format!("{}s", kind.to_lowercase()));
    world.define_kind(group, kind, &plural, "Namespaced");
    world.create_foreign(&[NAMESPACE]);
    let (object, document) = (
        format!("{plural}.{group}/a"),
        format!(
            "{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: a}}, spec: {{parentRefs: [{{name: edge}}]}}}}"
        ),
    );
    let mut resource = world.resource("Web");
    resource.create(&world.manifest_with(&[&document], json!({"Wait": false}))).succeeded();
    let report = |status: &Value| {
        world.kubectl(
            &format!("patch {object} --subresource=status --type=merge --patch-file=/dev/stdin"),
            &json!({"status": status}).to_string(),
        )
    };
    report(&statuses[0]);
    let writes = world.writes().len();
    thread::scope(|scope| {
        let update = scope.spawn(|| {
            resource.update(&world.manifest_with(&[&document], json!({"TimeoutSeconds": timeout})))
        });
        eventually("the update has begun", || world.writes().len() > writes);
        statuses[1..].iter().for_each(|status| drop(report(status)));
        update.join().unwrap()
    })
}

#[test]
fn each_operator_is_awaited_by_its_own_conditions() {
    let route = |resolved| {
        let mut parent = conditions(&[("Accepted", "True"), ("ResolvedRefs", resolved)]);
        parent["parentRef"] = json!({"name": "edge", "kind": "Gateway"});
        json!({"parents": [parent]})
    };
    let mut programmed = conditions(&[("Accepted", "True"), ("Programmed", "True")]);
    programmed["addresses"] = json!([{"value": "edge.example"}]);
    let cases = [
        (
            "gateway.networking.k8s.io",
            "Gateway",
            conditions(&[("Accepted", "True"), ("Programmed", "False")]),
            "Programmed=False",
            programmed,
        ),
        (
            "gateway.networking.k8s.io",
            "HTTPRoute",
            route("False"),
            "at edge, ResolvedRefs=False",
            route("True"),
        ),
        (
            "cert-manager.io",
            "Certificate",
            conditions(&[("Issuing", "True")]),
            "no Ready condition",
            conditions(&[("Ready", "True")]),
        ),
        (
            "karpenter.sh",
            "NodePool",
            conditions(&[("Ready", "False"), ("NodeClassReady", "False")]),
            "NodeClassReady=False",
            conditions(&[("Ready", "True")]),
        ),
        (
            "s3.services.k8s.aws",
            "Bucket",
            conditions(&[("ACK.Recoverable", "True")]),
            "ACK.Recoverable=True",
            conditions(&[("ACK.ResourceSynced", "True")]),
        ),
    ];
    thread::scope(|scope| {
        for (group, kind, unready, why, ready) in cases {
            scope.spawn(move || {
                reconcile(group, kind, 3, std::slice::from_ref(&unready))
                    .failed("NotStabilized", &["is not ready", why]);
                let response = reconcile(group, kind, 900, &[unready, ready]);
                assert_eq!(
                    response.succeeded()["LoadBalancerHostname"],
                    if kind == "Gateway" { "edge.example" } else { "" }
                );
            });
        }
    });
}

#[test]
fn a_terminal_ack_condition_fails_at_once_with_its_message() {
    let statuses = [conditions(&[("ACK.ResourceSynced", "False")]), conditions(&[("ACK.Terminal", "True")])];
    let response = reconcile("eks.services.k8s.aws", "Nodegroup", 900, &statuses);
    response.failed("NotStabilized", &["/a has failed: ACK.Terminal=True: so says the operator"]);
}
