//! Replica counts that an autoscaler decides.

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Resource, Verdict, World, eventually};
use serde_json::{Value, json};

/// With no metrics, the real controller still scales up to the minimum.
fn autoscaler(least: u32) -> String {
    format!(
        "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: web}}, spec: {{minReplicas: {least}, \
         maxReplicas: 9, scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}}}}}"
    )
}

fn web(tag: &str, replicas: &str) -> String {
    deployment(tag).replace("spec: {selector", &format!("spec: {{{replicas} selector"))
}

fn replicas(world: &World) -> Value {
    world.get("deployment/web")["spec"]["replicas"].take()
}

/// A dip and its correction would each add a generation.
#[track_caller]
fn update_without_a_dip(world: &World, resource: &mut Resource, properties: &Value, count: u32) {
    let generation = || world.get("deployment/web")["metadata"]["generation"].as_u64().unwrap();
    let before = generation();
    resource.update(properties).succeeded();
    assert_eq!((replicas(world), generation(), resource.drift()), (json!(count), before + 1, vec![]));
}

#[test]
fn an_autoscaler_keeps_its_count_through_updates_and_rollbacks_of_both_types() {
    for is_release in [false, true] {
        let world = World::default();
        let properties = |documents: &[&str]| {
            if is_release { world.chart(documents, json!({})) } else { world.manifest(documents) }
        };
        let mut resource = if is_release { world.release("App") } else { world.resource("Web") };
        let first = properties(&[&web("1", "replicas: 2,"), &autoscaler(4)]);
        resource.create(&first).succeeded();
        eventually("it has scaled", || replicas(&world) == 4);
        assert_eq!(resource.drift(), [""; 0]);
        update_without_a_dip(
            &world,
            &mut resource,
            &properties(&[&web("2", "replicas: 3,"), &autoscaler(4)]),
            4,
        );
        update_without_a_dip(&world, &mut resource, &first, 4);
    }
}

#[test]
fn replicas_can_give_way_to_an_autoscaler_in_one_update_and_come_back_in_one() {
    let world = World::default();
    let mut resource = world.resource("Web");
    resource.create(&world.manifest(&[&web("1", "replicas: 3,")])).succeeded();
    update_without_a_dip(&world, &mut resource, &world.manifest(&[&web("2", ""), &autoscaler(1)]), 3);
    update_without_a_dip(&world, &mut resource, &world.manifest(&[&web("3", "replicas: 2,")]), 2);
}

#[test]
fn the_autoscaler_of_someone_else_keeps_its_count_through_an_adoption_and_a_rename() {
    let world = World::default();
    world.create_foreign(&[NAMESPACE, &web("1", "replicas: 3,"), &autoscaler(1)]);
    world
        .resource("Old")
        .create(&world.manifest_with(&[&web("1", "replicas: 1,")], json!({"OnExisting": "Adopt"})))
        .succeeded();
    let mut new = world.resource("New");
    new.create(&world.manifest(&[&web("1", "")])).succeeded();
    new.delete().succeeded();
    assert_eq!((replicas(&world), world.count("pods")), (json!(3), 3));
}

#[test]
fn a_recreated_workload_starts_with_the_count_that_it_had() {
    let world = World::default();
    let mut resource = world.resource("Web");
    resource.create(&world.manifest(&[&web("1", "replicas: 3,"), &autoscaler(1)])).succeeded();
    let reselected =
        annotated(&web("1", "").replace("app: Deployment", "app: other"), "cfn-eks/on-immutable: recreate");
    resource.update(&world.manifest(&[&reselected, &autoscaler(1)])).succeeded();
    assert_eq!(replicas(&world), 3);
}
