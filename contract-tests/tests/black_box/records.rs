//! The stored formats.

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Verdict, World, checkout};
use serde_json::{Value, json};

#[test]
fn a_large_record_is_split_and_none_of_its_parts_is_left_behind() {
    let world = World::default();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut large = || {
        let documents = ["a", "b"]
            .map(|name| config_map(name, &(0..400_000).map(|_| rng.alphabetic()).collect::<String>()));
        world.manifest(&[&documents[0], &documents[1]])
    };
    let (mut web, [first, second, third]) = (world.resource("Web"), [large(), large(), large()]);
    web.create(&first).succeeded();
    let parts = web.record_secrets().len() - 1;
    assert!(parts >= 2, "{parts}");
    web.update(&second).succeeded();
    let value = world.get("configmap/a")["data"].take();
    web.update(&third).succeeded();
    assert_eq!(web.record_secrets().len(), 1 + 2 * parts);

    web.update(&second).succeeded();
    assert!(
        world.get("configmap/a")["data"] == value && web.read().succeeded()["Manifest"] == second["Manifest"]
    );
    assert_eq!(web.record_secrets().len(), 1 + parts);
    web.delete().succeeded();
    assert_eq!(web.record_secrets(), [""; 0]);
}

#[test]
fn a_record_that_cannot_be_read_is_left_alone_with_its_objects() {
    let world = World::default();
    let mut web = world.resource("Web");
    web.create(&world.manifest(&[&config_map("a", "one")])).succeeded();
    let patch = |change: Value| {
        world.kubectl(
            &format!("patch {} --namespace=kube-system --patch={change}", web.record_secrets()[0]),
            "",
        )
    };
    patch(json!({"metadata": {"annotations": {"cfn-eks/format": "3"}}}));
    web.delete().failed("GeneralServiceException", &["format 3", "later release"]);
    patch(json!({"metadata": {"annotations": {"cfn-eks/format": "1"}}, "data": {"record": "AAAA"}}));
    web.delete().failed("GeneralServiceException", &["kube-system/cfn-eks.manifest.web", "is damaged"]);
    assert!(world.exists("configmap/a"));
}

/// A fixture is a cluster and a callback, frozen in the middle of an update from revision 1 to 2.
/// Its operation starts in the far future, so that it never times out.
#[test]
fn every_format_opens_resumes_rolls_back_and_deletes() {
    for (file, namespace, rolled_back, left) in [
        ("1-manifest", "format-1", "1", ""),
        ("1-release", "format-1-release", "3", ""),
        ("2-manifest", "format-2", "1", "adopted=ours patched=theirs "),
        ("2-release", "format-2-release", "3", "adopted=ours "),
    ] {
        let world = World::default();
        let fixture =
            std::fs::read(checkout().join(format!("contract-tests/fixtures/format-{file}.json"))).unwrap();
        let fixture: Value = serde_json::from_slice(&fixture).unwrap();
        let kubectl = |arguments: &str, input: &str| {
            world.kubectl(&format!("{arguments} --namespace={namespace}"), input)
        };
        kubectl(&format!("create namespace {namespace}"), "");
        world.kubectl("create --filename=- --namespace=kube-system", &fixture["record"].to_string());
        kubectl("create --filename=-", &fixture["objects"].to_string());
        // A create makes all fields its own.
        for object in fixture["objects"]["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|object| object["metadata"]["managedFields"].is_array())
        {
            let name = format!(
                "{}/{}",
                object["kind"].as_str().unwrap(),
                object["metadata"]["name"].as_str().unwrap()
            );
            let managers = json!({"metadata": {"managedFields": object["metadata"]["managedFields"]}});
            kubectl(&format!("patch {name} --type=merge --patch-file=/dev/stdin"), &managers.to_string());
        }
        let state =
            || kubectl("get configmaps --selector=fixture --output=jsonpath={.items[*].data.key}", "");
        assert_eq!(state(), "one dropped");

        let mut resource =
            if file.ends_with("release") { world.release("Web") } else { world.resource("Web") };
        let mut callback = fixture["callback"].clone();
        callback["requestData"]["callerCredentials"] = json!(world.role.credentials);
        callback["resourceType"] = resource.target.type_name.as_str().into();
        assert_eq!(resource.complete(&callback).succeeded()["Revision"], "2");
        assert_eq!(state(), "two");
        let rollback = resource.update(&callback["requestData"]["previousResourceProperties"]);
        assert_eq!(
            (&rollback.succeeded()["Revision"], state().as_str()),
            (&json!(rolled_back), "one dropped")
        );
        resource.delete().succeeded();
        let theirs = kubectl(
            r"get configmaps --selector=theirs --output=jsonpath={range.items[*]}{.metadata.name}={.data.key},{end}",
            "",
        );
        assert_eq!((state(), theirs.replace(',', " ")), (String::new(), left.into()), "{file}");
    }
}
