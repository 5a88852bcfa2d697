//! `cfn-eks/restore`, and null in a patch.

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Terminal, Verdict, World};
use serde_json::{Value, json};

/// Of an object whose type and name are those of `target`.
fn patch(world: &World, target: &Value, mut fields: Value, restore: Option<&Value>) -> Value {
    for key in ["apiVersion", "kind"] {
        fields[key] = target[key].clone();
    }
    fields["metadata"]["name"] = target["metadata"]["name"].clone();
    if let Some(restore) = restore {
        fields["metadata"]["annotations"]["cfn-eks/restore"] = restore.to_string().into();
    }
    world.manifest_with(&[&fields.to_string()], json!({"OnExisting": "Patch"}))
}

fn in_pods(template: Value) -> Value {
    json!({"spec": {"template": template}})
}

fn in_container(mut fields: Value) -> Value {
    fields["name"] = "app".into();
    in_pods(json!({"spec": {"containers": [fields]}}))
}

fn add_on(world: &World) -> Value {
    world.create_foreign(&[NAMESPACE]);
    let add_on = deployment_with("resources: {limits: {cpu: '1', memory: 1Gi}, requests: {cpu: 100m}}")
        .replace("{labels:", "{annotations: {compute: ec2, other: x}, labels:");
    let add_on = with_metadata(&add_on, "labels: {tier: dns, other: x}");
    world.kubectl("apply --server-side --field-manager=eks --filename=-", &format!("---\n{add_on}"));
    world.get("deployment/web")
}

fn as_cdk(world: &World, fields: &Value) {
    world.kubectl("patch deployment/web --patch-file=/dev/stdin", &fields.to_string());
}

fn spec(world: &World) -> Value {
    world.get("deployment/web")["spec"].take()
}

#[test]
fn a_patch_that_kubectl_has_made_is_undone_as_prescribed_once_an_update_says_how() {
    let annotation = |value: Value| in_pods(json!({"metadata": {"annotations": {"compute": value}}}));
    let pod = |fields: Value| in_pods(json!({"spec": fields}));
    for (applied, restore) in [
        (json!({"spec": {"replicas": 2}}), json!({"spec": {"replicas": 1, "paused": true}})),
        (json!({"metadata": {"labels": {"new": "a"}}}), json!({"metadata": {"labels": {"new": null}}})),
        (annotation("fargate".into()), annotation("ec2".into())),
        (annotation(Value::Null), annotation("ec2".into())),
        (pod(json!({"nodeSelector": {"a": "b"}})), pod(json!({"nodeSelector": {"a": null}}))),
        (
            in_container(json!({"securityContext": {"runAsUser": 1}})),
            in_container(json!({"securityContext": null})),
        ),
        (in_container(json!({"env": [{"name": "A", "value": "a"}]})), in_container(json!({"env": null}))),
    ] {
        let world = World::default();
        let target = add_on(&world);
        as_cdk(&world, &applied);
        let (patched, plain) = (world.get("deployment/web"), patch(&world, &target, applied.clone(), None));
        let state = |object: &Value| json!([object["spec"], object["metadata"]["labels"]]);
        let mut tuning = world.resource("Tuning");
        tuning.create(&plain).succeeded();
        tuning.delete().succeeded();
        assert_eq!(state(&world.get("deployment/web")), state(&patched), "{applied}");

        let mut tuning = world.resource("Tuning");
        tuning.create(&plain).succeeded();
        let writes = world.writes().len();
        for restore in [&applied, &restore] {
            tuning.update(&patch(&world, &target, applied.clone(), Some(restore))).succeeded();
        }
        assert_eq!((world.objects_written(writes), tuning.drift()), (vec![], vec![]), "{applied}");
        assert_eq!(tuning.delete().get("message"), None, "{applied}");
        let left = world.get("deployment/web --show-managed-fields");
        assert_eq!(state(&left), state(&target), "{applied}");
        assert!(!left.to_string().contains("cfn-eks"), "{left}");
    }
}

#[test]
fn a_prescription_goes_with_its_annotation_and_yields_to_a_later_value_and_to_a_rename() {
    for (story, replicas) in
        [("dropped", 2), ("rolled back", 2), ("edited", 4), ("renamed", 3), ("unlisted", 3)]
    {
        let world = World::default();
        let (target, applied) = (add_on(&world), json!({"spec": {"replicas": 2}}));
        as_cdk(&world, &applied);
        let [plain, restoring] = [None, Some(&json!({"spec": {"replicas": 3}}))]
            .map(|restore| patch(&world, &target, applied.clone(), restore));
        let mut tuning = world.resource("Tuning");
        tuning.create(&plain).succeeded();
        tuning.update(&restoring).succeeded();
        match story {
            "dropped" => drop(tuning.update(&plain).succeeded()),
            "rolled back" => drop(tuning.roll_back(&plain).succeeded()),
            "edited" => as_cdk(&world, &json!({"spec": {"replicas": 4}})),
            "unlisted" => drop(tuning.update(&world.manifest(&[&config_map("a", "one")])).succeeded()),
            _ => {
                let old = std::mem::replace(&mut tuning, world.resource("Renamed"));
                tuning.create(&restoring).succeeded();
                old.delete().succeeded();
                assert_eq!(spec(&world)["replicas"], 2);
            }
        }
        tuning.delete().succeeded();
        assert_eq!(spec(&world)["replicas"], replicas, "{story}");
    }
}

#[test]
fn null_removes_the_keys_of_others_in_one_rollout_and_they_come_back() {
    let world = World::default();
    let target = add_on(&world);
    let mut fields = in_container(json!({"image": "app:2", "resources": {"limits": {"cpu": null}}}));
    let without_nulls = patch(&world, &target, in_container(json!({"image": "app:1"})), None);
    fields["spec"]["template"]["metadata"] = json!({"annotations": {"compute": null, "absent": null}});
    fields["metadata"] = json!({"labels": {"tier": null}});
    let (mut tuning, removing) = (world.resource("Tuning"), patch(&world, &target, fields, None));
    let keys = || {
        let object = world.get("deployment/web");
        let pods = &object["spec"]["template"];
        json!([
            object["metadata"]["labels"],
            pods["metadata"]["annotations"],
            pods["spec"]["containers"][0]["resources"]["limits"]
        ])
    };
    let (before, removed) = (keys(), json!([{"other": "x"}, {"other": "x"}, {"memory": "1Gi"}]));
    tuning.create(&removing).succeeded();
    assert_eq!((keys(), world.count("replicasets"), tuning.drift()), (removed.clone(), 2, vec![]));
    let writes = world.writes().len();
    tuning.update(&removing).succeeded();
    assert_eq!(world.objects_written(writes), [""; 0]);
    tuning.update(&without_nulls).succeeded();
    assert_eq!(keys(), before);
    tuning.roll_back(&removing).succeeded();
    assert_eq!(keys(), removed);

    world.kubectl("label deployment/web tier=theirs", "");
    assert_eq!(tuning.drift(), ["Deployment @/web: metadata.labels.tier"]);
    tuning.delete().succeeded();
    assert_eq!((spec(&world), &keys()[0]["tier"]), (target["spec"].clone(), &json!("theirs")));
}

#[test]
fn null_removes_only_its_key_from_an_object_that_has_no_managers() {
    let world = World::default();
    world.create_foreign(&[NAMESPACE, &config_map("a", "one, other: x")]);
    world.edit("configmap/a", "velero", json!({"metadata": {"managedFields": [{}]}}));
    let (target, mut tuning) = (world.get("configmap/a"), world.resource("Tuning"));
    tuning.create(&patch(&world, &target, json!({"data": {"key": null}}), None)).succeeded();
    assert_eq!(world.get("configmap/a")["data"], json!({"other": "x"}));
    tuning.delete().succeeded();
    assert_eq!(world.get("configmap/a")["data"], target["data"]);
}

#[test]
fn the_prescription_of_a_secret_is_in_no_preview_and_not_in_the_object() {
    let terminal = Terminal::open();
    let world = &terminal.world;
    world.create_foreign(&[NAMESPACE, &secret("login", "password: theirs, gone: x")]);
    let restore = json!({"stringData": {"password": "hunter2-back"}});
    let fields = json!({"stringData": {"password": "ours", "gone": null}});
    let properties = patch(world, &world.get("secret/login"), fields, Some(&restore));
    let template = |properties: &Value| {
        json!({"Resources": {"Login": {"Type": "AWS::EKS::Manifest", "Properties": properties}}}).to_string()
    };
    terminal.write("app.yml", &template(&properties));
    let mut shown = terminal.expect("render app.yml", 0, &[])
        + &terminal.expect("diff app.yml --full", 1, &["data.gone"]);
    terminal.deploy(&template(&properties), "", 0, &[]);
    assert_eq!(world.get("secret/login")["data"], json!({"password": "b3Vycw=="}));
    shown += &world.get("secret/login").to_string();
    let other = template(&world.manifest(&[&config_map("a", "one")]));
    terminal.write("app.yml", &other);
    shown += &terminal.expect("diff app.yml --full", 1, &["data.password"]);
    assert!(!shown.contains("hunter2") && !shown.contains("aHVudGVy"), "{shown}");
    terminal.deploy(&other, "", 0, &[]);
    assert_eq!(world.get("secret/login")["data"], json!({"password": "aHVudGVyMi1iYWNr", "gone": "eA=="}));
}

#[test]
fn a_prescription_that_is_no_json_object_or_on_no_patch_is_refused_before_any_write() {
    let world = World::default();
    world.create_foreign(&[NAMESPACE, &config_map("a", "theirs")]);
    let with = |restore: &str| annotated(&config_map("a", "ours"), &format!("cfn-eks/restore: '{restore}'"));
    for (restore, on_existing, expected) in [
        ("{data", "Patch", "cfn-eks/restore must be a JSON object"),
        ("[]", "Patch", "cfn-eks/restore must be a JSON object"),
        ("{}", "Adopt", "is annotated cfn-eks/restore, but is not patched"),
    ] {
        let properties = world.manifest_with(&[&with(restore)], json!({"OnExisting": on_existing}));
        world.resource("Web").create(&properties).failed("InvalidRequest", &[expected]);
    }
    world
        .release("App")
        .create(&world.chart(&[&with("{}")], json!({})))
        .failed("InvalidRequest", &["a release patches nothing"]);
    assert_eq!(world.objects_written(0), [""; 0]);
}

#[test]
fn a_patch_that_merges_selectors_keeps_their_other_keys_and_takes_only_its_own_back() {
    let world = World::default();
    let target = add_on(&world);
    let selecting = |keys: Value| in_pods(json!({"spec": {"nodeSelector": keys}}));
    let selector = || spec(&world)["template"]["spec"]["nodeSelector"].take();
    as_cdk(&world, &selecting(json!({"os": "linux", "old": "a"})));
    let mut fields = selecting(json!({"pool": "fast", "old": null}));
    fields["metadata"] = json!({"annotations": {"cfn-eks/merge-selectors": "true"}});
    let mut tuning = world.resource("Tuning");
    tuning.create(&patch(&world, &target, fields, None)).succeeded();
    assert_eq!(selector(), json!({"os": "linux", "pool": "fast"}));
    assert_eq!(tuning.drift(), Vec::<String>::new());
    tuning.delete().succeeded();
    assert_eq!(selector(), json!({"os": "linux", "old": "a"}));
}
