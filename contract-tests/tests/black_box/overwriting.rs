//! `cfn-eks/on-existing: overwrite`.

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Verdict, World};
use serde_json::json;

fn overwriting(name: &str, value: &str) -> String {
    annotated(&config_map(name, value), "cfn-eks/on-existing: overwrite")
}

#[test]
fn what_was_overwritten_is_never_deleted_also_after_a_rename_and_what_was_created_is() {
    let world = World::default();
    world.create_foreign(&[NAMESPACE, &config_map("theirs", "theirs")]);
    let version = |value| world.manifest(&[&overwriting("theirs", value), &overwriting("own", value)]);
    let (mut old, mut new, uid) =
        (world.resource("Old"), world.resource("New"), world.uid("configmap/theirs"));
    old.create(&version("one")).succeeded();
    old.update(&version("two")).succeeded();
    // This confirms the adoption, until the stack rolls back.
    old.update(&world.manifest(&[&config_map("theirs", "two"), &config_map("own", "two")])).succeeded();
    old.roll_back(&version("two")).succeeded();
    new.create(&version("two")).succeeded();
    old.delete().succeeded();
    new.update(&version("three")).succeeded();
    new.delete().says(&["/theirs: it was adopted"]).succeeded();
    assert_eq!((world.uid("configmap/theirs"), world.exists("configmap/own")), (uid, false));
    assert_eq!(world.get("configmap/theirs")["data"]["key"], "three");
}

#[test]
fn it_confirms_an_adoption_under_adopt_unless_the_stack_rolls_back_to_that() {
    for rolls_back in [false, true] {
        let world = World::default();
        let [a, b] = ["a", "b"].map(|name| config_map(name, "one"));
        world.create_foreign(&[NAMESPACE, &a, &b]);
        let (mut web, adopted) =
            (world.resource("Web"), world.manifest_with(&[&a, &b], json!({"OnExisting": "Adopt"})));
        let [a, b] = ["a", "b"].map(|name| overwriting(name, "one"));
        web.create(&adopted).succeeded();
        web.update(&world.manifest(&[&a, &b])).succeeded();
        if rolls_back {
            web.roll_back(&adopted).succeeded();
        } else {
            web.update(&world.manifest(&[&overwriting("a", "two"), &b])).succeeded();
            web.roll_back(&world.manifest(&[&a, &b])).succeeded();
            web.update(&world.manifest(&[&a])).succeeded();
            assert!(!world.exists("configmap/b"));
        }
        web.delete().succeeded();
        assert_eq!(["configmap/a", "configmap/b"].map(|object| world.exists(object)), [rolls_back; 2]);
    }
}
