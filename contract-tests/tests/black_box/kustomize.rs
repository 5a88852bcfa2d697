//! Folders with a kustomization.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cfn_eks_contract_tests::sources::*;
use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Verdict, World, succeed};
use cfn_eks_sandbox::tool;
use serde_json::{Value, json};

use crate::sources::refused;

const TREE: Files = &[
    (
        "base/kustomization.yaml",
        "resources: [web.yaml]\nconfigMapGenerator:\n- {name: settings, literals: ['text=${Text}'], envs: [a.env], files: [start.sh, index.html]}\n",
    ),
    ("base/a.env", "# comment\nzip=${Zip}\nplain=\"quoted\"\n"),
    ("base/index.html", "<!DOCTYPE html>${Zip}"),
    ("base/start.sh", "serve --port ${Port} ${!HOME}\n"),
    (
        "base/web.yaml",
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, annotations: {answer: yes, version: 1.10, account: 012345670123}}\nspec:\n  selector: {matchLabels: {app: web}}\n  \
         template:\n    metadata: {labels: {app: web}}\n    spec:\n      containers:\n      - name: app\n        image: app:1\n        \
         ports: [{containerPort: ${Port}}]\n        env: [{name: PORT, value: '${Port}'}, {name: ZIP, value: '${Zip}'}]\n        \
         envFrom: [{configMapRef: {name: settings}}]\n      volumes: [{name: a, configMap: {name: settings, defaultMode: 0755}}]\n",
    ),
    (
        "debug/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: patch.yaml, target: {kind: Deployment}}]\n",
    ),
    ("debug/patch.yaml", "- {op: add, path: /spec/minReadySeconds, value: ${Count}}\n"),
    (
        "prod/kustomization.yaml",
        "resources: [../base]\ncomponents: [../debug]\nnamePrefix: prod-\nreplicas: [{name: web, count: ${Count}}]\ntransformers: [labels.yaml]\n\
         secretGenerator: [{name: db, literals: ['password=${Text}']}]\npatches:\n- patch: |\n    apiVersion: apps/v1\n    kind: Deployment\n    \
         metadata: {name: web, annotations: {note: '${Text}'}}\n    spec: {revisionHistoryLimit: ${Count}}\n",
    ),
    (
        "prod/labels.yaml",
        "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}, labels: {port: '${Port}'}, fieldSpecs: [{path: metadata/labels, create: true}]}",
    ),
    ("other/kustomization.yaml", "resources: ['${NotDeclared}', /etc]\n"),
];

fn deploy(world: &World, text: &str) {
    let variables = json!({"Text": text, "Zip": "007", "Port": 8080, "Count": 1});
    let properties = json!({"Path": "prod", "Variables": variables, "Wait": false});
    world
        .resource("Web")
        .create(&world.from_url(&world.serve("tree.tgz", tgz(TREE)), properties))
        .succeeded();
}

/// The objects that a build has made, without what is the cluster's or ours.
pub fn contents(world: &World) -> Vec<Value> {
    let all = world.get("configmaps,secrets,deployments --field-selector=metadata.name!=kube-root-ca.crt");
    let content = |object: &Value| {
        let annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        let annotations: Value = annotations.into_iter().filter(|(key, _)| !key.contains('/')).collect();

        json!([
            object["metadata"]["name"],
            object["metadata"]["labels"],
            annotations,
            object["data"],
            object["spec"]
        ])
    };
    all["items"].as_array().unwrap().iter().map(content).collect()
}

#[test]
fn the_result_is_that_of_kustomize_on_files_that_have_the_values() {
    let (ours, by_hand, folder) = (World::default(), World::default(), tempfile::tempdir().unwrap());
    deploy(&ours, "hello");
    for (name, content) in TREE {
        let values =
            [("${Text}", "hello"), ("${Zip}", "007"), ("${Port}", "8080"), ("${Count}", "1"), ("${!", "${")];
        write_files(
            folder.path(),
            &[(name, &values.iter().fold(content.to_string(), |text, (from, to)| text.replace(from, to)))],
        );
    }
    by_hand.create_foreign(&[NAMESPACE]);
    by_hand.create_foreign(&[&succeed(
        Command::new(tool("kustomize").unwrap()).arg("build").arg(folder.path().join("prod")),
    )]);
    assert_eq!((contents(&ours).len(), contents(&ours)), (3, contents(&by_hand)));
}

#[test]
fn a_value_arrives_intact_in_resources_patches_and_generators() {
    let (world, text) = (World::default(), "\"a': b\n  - ${Count} # \\n é\"");
    deploy(&world, text);
    let [settings, secret, web] = &contents(&world)[..] else { panic!() };
    assert_eq!(
        [&settings[3]["text"], &web[2]["note"], &secret[3]["password"]],
        [text, text, &BASE64_STANDARD.encode(text)]
    );
}

#[test]
fn remote_files_and_bases_are_fetched_for_it() {
    let world = World::default();
    let repository = Repository::new(&world.fill("@.git"));
    repository.commit(&[
        ("k8s/base/kustomization.yaml", "resources: [../common]"),
        ("k8s/common/kustomization.yaml", "resources: [a.yaml]"),
        ("k8s/common/a.yaml", &config_map("a", "${V}")),
    ]);
    repository.git("tag v1");
    let file = world.serve("b.yaml", config_map("b", "two"));
    let kustomization = world.fill(&format!(
        "nameSuffix: -x\nresources: ['https://charts.example/@.git//k8s/base?ref=v1', '{file}']"
    ));
    let url = world.serve("tree.zip", zip(&[("deep/er/kustomization.yaml", &kustomization)]));
    world
        .resource("Web")
        .create(
            &world.from_url(&url, json!({"Path": "deep/er/kustomization.yaml", "Variables": {"V": "one"}})),
        )
        .succeeded();
    assert_eq!(
        ["a-x", "b-x"].map(|name| world.get(&format!("configmap/{name}"))["data"]["key"].take()),
        ["one", "two"]
    );
}

#[test]
fn errors_name_the_file_and_nothing_outside_the_source_is_reached() {
    let world = World::default();
    let transformer =
        "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: 'http://127.0.0.1:1/a'}";
    for (kustomization, file, expected) in [
        ("resources: [a.yaml]", "a: b\n c: d\n", &["kustomize: ", "line 2", "a.yaml"][..]),
        (
            "resources: [a.yaml]",
            "\na: ${Typo}",
            &["app/a.yaml: document 1, line 2: unknown variable ${Typo}"],
        ),
        ("resources: [none.yaml]", "", &["app/kustomization.yaml: none.yaml is not there"]),
        ("resource: [a.yaml]", "", &["unknown field"]),
        ("resources: []\nnamespace: a", "", &["has no objects in app"]),
        ("resources: [../..]", "", &["../.. is outside the source"]),
        ("Resources: [/etc]", "", &["/etc is outside the source"]),
        ("resources: ['ssh://git@charts.example/a']", "", &["must be a URL that starts with https://"]),
        (
            "configMapGenerator: [{name: a, files: ['a=http://127.0.0.1:1/a']}]",
            "",
            &["must be a URL that starts with https://"],
        ),
        ("transformers: [a.yaml]", transformer, &["app/a.yaml: ", "must be a URL that starts with https://"]),
        (
            "transformers: [a.yaml]",
            &format!("{{kind: List, items: [{transformer}]}}"),
            &["must be a URL that starts with https://"],
        ),
        (
            "resources: [a.yaml]",
            "kind: A\ndata: ${V}\nkind: B",
            &["app/a.yaml: document 1, line 3", "`---` missing"],
        ),
        ("helmCharts: [{name: a}]", "", &["Use AWS::EKS::HelmRelease"]),
        ("replicas: [{name: '${V}', count: 1}]", "", &["name *** does not match"]),
    ] {
        let url =
            world.serve("bad.tgz", tgz(&[("app/kustomization.yaml", kustomization), ("app/a.yaml", file)]));
        refused(
            &world,
            &url,
            json!({"Path": "app", "Variables": {"V": "correct-horse"}}),
            "InvalidRequest",
            expected,
        );
    }
}
