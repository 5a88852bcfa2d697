//! `cfn-eks/prune: "false"`.

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Verdict, World};
use serde_json::json;

fn unpruned(name: &str) -> String {
    annotated(&config_map(name, "one"), "cfn-eks/prune: 'false'")
}

#[test]
fn an_update_keeps_it_and_a_delete_takes_only_what_is_listed() {
    let world = World::default();
    let ([a, b], mut web) = (["a", "b"].map(unpruned), world.resource("Web"));
    web.create(&world.manifest(&[&a, &b])).succeeded();
    let uid = world.uid("configmap/b");
    web.update(&world.manifest(&[&a]))
        .says(&["Kept ConfigMap", "/b: it is annotated cfn-eks/prune"])
        .succeeded();
    // An update that lists it again has not created it.
    web.update(&world.manifest(&[&a, &b, &job("crash", "", "")])).failed("NotStabilized", &[]);
    web.roll_back(&world.manifest(&[&a])).succeeded();
    web.delete().succeeded();
    assert_eq!((world.exists("configmap/a"), world.uid("configmap/b")), (false, uid));
}

#[test]
fn a_rollback_removes_what_the_update_has_created_and_takes_back_what_it_has_let_go() {
    for is_release in [false, true] {
        let world = World::default();
        let [a, b, c] = ["a", "b", "c"].map(unpruned);
        let (mut web, first, second) = match is_release {
            true => {
                (world.release("Web"), world.chart(&[&a, &b], json!({})), world.chart(&[&a, &c], json!({})))
            }
            false => (world.resource("Web"), world.manifest(&[&a, &b]), world.manifest(&[&a, &c])),
        };
        web.create(&first).succeeded();
        let marks = || ["uid", "annotations"].map(|key| world.get("configmap/b")["metadata"][key].take());
        let before = marks();
        web.update(&second).says(&["/b: it is annotated cfn-eks/prune"]).succeeded();
        assert_eq!(web.roll_back(&first).get("message"), None);
        assert_eq!((marks(), world.exists("configmap/c"), web.drift()), (before, false, vec![]));
        web.delete().succeeded();
        assert!(!world.exists("configmap/a") && !world.exists("configmap/b"));
    }
}
