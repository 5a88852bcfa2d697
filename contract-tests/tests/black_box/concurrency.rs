//! Calls that are killed, repeated, doubled or late.

use std::thread;
use std::time::{Duration, Instant};

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Gate, Resource, SANDBOX, Verdict, World, eventually, run};
use serde_json::Value;

const OBJECTS: usize = 400;

/// How many of the test's ConfigMaps have this value.
fn count(world: &World, value: &str) -> usize {
    world.get("configmaps")["items"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|item| item["data"]["key"] == value)
        .count()
}

/// Kills the call after it has written some of its objects.
fn kill_midway(world: &World, event: &Value) {
    let writes = world.writes().len();
    thread::scope(|scope| {
        let call = scope.spawn(|| world.caller.invoke(event));
        eventually("objects are written", || world.objects_written(writes).len() > 40);
        world.function.kill();
        assert!(call.join().unwrap().unwrap_err().to_string().contains("killed"));
    });
}

#[test]
fn a_killed_call_converges_when_it_is_repeated() {
    let world = World::default();
    let mut web = world.resource("Web");
    // The Deployment keeps the call alive, however fast the objects are written.
    for (action, value) in [("CREATE", "one"), ("UPDATE", "two")] {
        let slow = deployment("slow-8").replace("name: app", &format!("name: {value}"));
        let event = web.event(action, &world.manifest(&[NAMESPACE, &config_maps(OBJECTS, value), &slow]));
        kill_midway(&world, &event);
        web.complete(&event).succeeded();
        assert_eq!(count(&world, value), OBJECTS);
    }
    assert_eq!(web.read().succeeded()["Revision"], "2");
    let event = web.event("DELETE", &Value::Null);
    kill_midway(&world, &event);
    web.complete(&event).succeeded();
    assert!(!world.exists("namespace/@") && web.record_secrets().is_empty());
}

#[test]
fn what_a_killed_update_made_is_removed_by_its_rollback() {
    let world = World::default();
    let (mut web, before) = (world.resource("Web"), world.manifest(&[&config_map("c0", "one")]));
    web.create(&before).succeeded();
    kill_midway(
        &world,
        &web.event("UPDATE", &world.manifest(&[&config_maps(OBJECTS, "two"), &deployment("missing")])),
    );
    web.update(&before).succeeded();
    assert_eq!((count(&world, "one"), count(&world, "two")), (1, 0));
}

#[test]
fn a_create_that_died_unheard_does_not_block_the_next_try() {
    let world = World::default();
    let mut web = world.resource("Web");
    kill_midway(
        &world,
        &web.event("CREATE", &world.manifest(&[&config_maps(OBJECTS, "one"), &deployment("missing")])),
    );
    web.create(&world.manifest(&[&config_map("c0", "two")])).succeeded();
    assert_eq!((count(&world, "one"), count(&world, "two")), (0, 1));
}

#[test]
fn two_copies_of_one_call_converge_on_one_result() {
    let world = World::default();
    let mut web = world.resource("Web");
    for (action, value, expected) in
        [("CREATE", "one", OBJECTS), ("UPDATE", "two", OBJECTS), ("DELETE", "two", 0)]
    {
        let event = web.event(
            action,
            &world.manifest(&[&config_maps(OBJECTS, value), &job("1", "ttlSecondsAfterFinished: 600", "")]),
        );
        let [first, second] = thread::scope(|scope| {
            [(); 2].map(|()| scope.spawn(|| world.complete(&event))).map(|copy| copy.join().unwrap())
        });
        assert_eq!(first.succeeded(), second.succeeded(), "{action}");
        assert_eq!(count(&world, value), expected, "{action}");

        let writes = world.writes().len();
        assert_eq!(web.complete(&event).succeeded(), first.succeeded(), "{action} repeated");
        assert_eq!(world.writes().len(), writes, "{action} repeated");
    }
    assert!(web.record_secrets().is_empty());
}

#[test]
fn a_repeated_call_of_a_failed_operation_gets_its_failure() {
    let world = World::default();
    let event = world.resource("Web").event("CREATE", &world.manifest(&[&config_map("a", "12")]));
    let first = world.invoke(&event);
    let writes = world.writes().len();
    assert_eq!(&world.invoke(&event), first.failed("InvalidRequest", &["expected string"]));
    assert_eq!(world.writes().len(), writes);
}

#[test]
fn a_late_call_changes_nothing_also_after_delete_and_a_new_create() {
    let world = World::default();
    let (mut web, mut stale) = (world.resource("Web"), Vec::new());
    for (action, value) in
        [("CREATE", "a"), ("UPDATE", "b"), ("UPDATE", "c"), ("DELETE", "c"), ("CREATE", "d")]
    {
        let event = web.event(action, &world.manifest(&[&config_map("a", value)]));
        web.complete(&event).succeeded();
        let writes = world.writes().len();
        for late in &stale {
            assert_eq!(world.invoke(late)["status"], "FAILED", "{} after {action} {value}", late["action"]);
        }
        assert_eq!(world.writes().len(), writes, "after {action} {value}");
        stale.push(event);
    }
    assert_eq!(count(&world, "d"), 1);
}

#[test]
fn a_call_that_is_overtaken_stops_without_writing() {
    let world = World::default();
    let (mut web, before) = (world.resource("Web"), world.manifest(&[&config_map("a", "one")]));
    web.create(&before).succeeded();
    let (gate, writes) = (Gate::close(&world), world.writes().len());
    let slow = web.event("UPDATE", &world.manifest(&[Gate::OBJECT, &config_map("a", "two")]));
    thread::scope(|scope| {
        let call = scope.spawn(|| world.complete(&slow));
        eventually("the record is written", || world.writes().len() > writes);
        web.update(&before).succeeded();
        gate.open();
        call.join().unwrap().failed("GeneralServiceException", &["a later operation"]);
    });
    assert_eq!(world.objects_written(writes), [""; 0]);
}

#[test]
fn a_create_that_is_overtaken_by_its_delete_leaves_nothing() {
    let world = World::default();
    let properties = world.manifest_with(
        &[&config_maps(OBJECTS, "one"), &deployment("missing")],
        serde_json::json!({"Name": world.name}),
    );
    let web = world.resource("Web");
    thread::scope(|scope| {
        let create = scope.spawn(|| world.complete(&web.event("CREATE", &properties)));
        eventually("objects are written", || world.objects_written(0).len() > 40);
        world.complete(&web.event("DELETE", &properties)).succeeded();
        create.join().unwrap().failed("GeneralServiceException", &["a later operation"]);
    });
    assert_eq!((count(&world, "one"), world.exists("deployment/web")), (0, false));
}

#[test]
fn dry_runs_come_before_the_record_only_after_an_operation_that_has_ended() {
    let world = World::default();
    let (mut web, with) = (world.resource("Web"), |value| world.manifest(&[&config_map("a", value)]));
    web.create(&with("one")).succeeded();
    let dry_runs_of = |web: &mut Resource, value| {
        let before = world.writes().len();
        web.update(&with(value)).succeeded();
        world.writes()[before..].iter().map(|write| write.is_dry_run).collect::<Vec<_>>()
    };
    assert_eq!(dry_runs_of(&mut web, "two"), [true, false, false, false]);

    let (gate, writes) = (Gate::close(&world), world.writes().len());
    let slow = web.event("UPDATE", &world.manifest(&[Gate::OBJECT, &config_map("a", "three")]));
    thread::scope(|scope| {
        scope.spawn(|| world.complete(&slow));
        eventually("the record is written", || world.writes().len() > writes);
        assert_eq!(dry_runs_of(&mut web, "two")[..2], [false, true]);
        gate.open();
    });
}

#[test]
fn a_tombstone_that_was_refused_beside_the_last_step_is_left_after_it() {
    let world = World::default();
    let held = with_metadata(&config_map("a", "one"), "finalizers: [example.com/hold]");
    let mut web = world.resource("Web");
    let create = web.event("CREATE", &world.manifest(&[&held]));
    web.complete(&create).succeeded();
    let only_ours =
        "matchConditions: [{name: ours, expression: 'request.userInfo.username.contains(\"/@/\")'}]";
    let of_namespace = "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: @}}";
    world.create_foreign(&[&UNREACHABLE_WEBHOOK
        .replace("configmaps", "events")
        .replace(of_namespace, only_ours)]);
    let refusals = || world.writes().iter().filter(|write| !write.succeeded).count();
    let probe = SANDBOX.folder().join(format!("{}.yaml", world.name));
    let event = "---\n{apiVersion: v1, kind: Event, metadata: {name: a, namespace: @}, involvedObject: {namespace: @}}";
    std::fs::write(&probe, world.fill(event)).unwrap();
    let takes_events = || {
        let mut kubectl = SANDBOX.kubectl().unwrap();
        run(kubectl.args(["create", "--dry-run=server", "--token", world.token(), "--filename"]).arg(&probe))
            .0
    };
    eventually("the webhook is called", || !takes_events());
    thread::scope(|scope| {
        let before = refusals();
        let delete = scope.spawn(|| web.delete());
        eventually("the tombstone is refused", || refusals() > before);
        let refused = Instant::now();
        eventually("the handler has given it up", || refused.elapsed() > Duration::from_secs(6));
        world.kubectl("delete validatingwebhookconfiguration @", "");
        eventually("the webhook has gone", takes_events);
        world.edit("configmap/a", "test", serde_json::json!({"metadata": {"finalizers": null}}));
        delete.join().unwrap().succeeded();
    });
    world.invoke(&create).failed("GeneralServiceException", &["a later operation"]);
}
