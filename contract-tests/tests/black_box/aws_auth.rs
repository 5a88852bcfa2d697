//! The ConfigMap `aws-auth`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLockWriteGuard};
use std::thread;

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{AWS_AUTH, SANDBOX, Verdict, World, run};
use serde_json::json;

const NODES: &str = "# Added by EKS\n- groups:\n  - system:bootstrappers\n  - system:nodes\n  rolearn: arn:aws:iam::1:role/nodes\n  username: system:node:{{EC2PrivateDNSName}}\n";
const OBJECT: &str = "configmap/aws-auth --namespace=kube-system";

fn alone(world: &World, roles: Option<&str>) -> RwLockWriteGuard<'static, ()> {
    let alone = AWS_AUTH.write().unwrap_or_else(PoisonError::into_inner);
    world.kubectl(&format!("delete {OBJECT} --ignore-not-found"), "");
    roles.map(|roles| {
        world.kubectl("create --filename=- --namespace=kube-system", &format!("---\n{}", aws_auth(roles)))
    });
    alone
}

fn roles(world: &World) -> String {
    world.get(OBJECT)["data"]["mapRoles"].as_str().unwrap().to_owned()
}

fn admin(name: &str) -> String {
    format!("- rolearn: arn:aws:iam::1:role/{name}\n  groups: [system:masters]\n")
}

#[test]
fn node_roles_survive_create_update_rollback_rename_and_delete() {
    let world = World::default();
    let _alone = alone(&world, Some(NODES));
    let (mut access, first) = (world.resource("Access"), world.manifest(&[&aws_auth(&(admin("a") + NODES))]));
    let has =
        |name: &str| roles(&world).starts_with(NODES) && roles(&world).contains(&format!("role/{name}"));
    access.create(&first).succeeded();
    assert!(has("a") && roles(&world).matches("role/nodes").count() == 1);
    access
        .update(&world.manifest(&[&aws_auth(&admin("b")), &job("crash", "", "")]))
        .failed("NotStabilized", &[]);
    assert!(has("b") && !has("a"));
    access.roll_back(&first).succeeded();
    assert!(has("a") && !has("b") && access.drift().is_empty());
    access.update(&world.manifest(&[&aws_auth(&admin("nodes"))])).failed("InvalidRequest", &["system:nodes"]);
    access.roll_back(&first).succeeded();

    let mut renamed = world.resource("Renamed");
    renamed.create(&first).succeeded();
    access.delete().succeeded();
    assert!(has("a"));
    world.kubectl(
        &format!("patch {OBJECT} --patch-file=/dev/stdin"),
        &json!({"data": {"mapRoles": NODES}}).to_string(),
    );
    assert_eq!(renamed.drift(), ["ConfigMap kube-system/aws-auth: data.mapRoles[arn:aws:iam::1:role/a]"]);
    renamed.update(&first).succeeded();
    assert!(has("a"));
    renamed.delete().succeeded();
    assert_eq!(roles(&world), NODES);
}

#[test]
fn it_is_created_if_missing_also_by_a_release_and_never_deleted() {
    let world = World::default();
    let _alone = alone(&world, None);
    let mut app = world.release("App");
    app.create(
        &world.chart(&[&aws_auth(&(admin("a") + &NODES.replace("{{EC2PrivateDNSName}}", "x")))], json!({})),
    )
    .succeeded();
    assert!(roles(&world).contains("role/a"));
    app.delete().says(&["Kept arn:aws:iam::1:role/nodes in aws-auth: nodes may log in with it"]).succeeded();
    assert!(roles(&world).contains("role/nodes") && !roles(&world).contains("role/a"));
}

#[test]
fn a_concurrent_writer_loses_nothing() {
    let world = World::default();
    let (_alone, is_done) = (alone(&world, Some(NODES)), AtomicBool::new(false));
    let write_as_eks = |number: usize| {
        let (mut live, file) = (
            SANDBOX.read("/api/v1/namespaces/kube-system/configmaps/aws-auth").unwrap(),
            tempfile::NamedTempFile::new().unwrap(),
        );
        live["data"]["mapRoles"] =
            format!("{}{}", live["data"]["mapRoles"].as_str().unwrap(), admin(&format!("group-{number}")))
                .into();
        std::fs::write(&file, live.to_string()).unwrap();
        run(SANDBOX.kubectl().unwrap().args(["replace", "--filename"]).arg(file.path())).0
    };
    let written = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (0..)
                .take_while(|number| *number < 20 || !is_done.load(Ordering::Relaxed))
                .filter(|number| write_as_eks(*number))
                .count()
        });
        let stacks = ["a", "b", "c"].map(|name| {
            let world = &world;
            scope.spawn(move || {
                let mut access = world.resource_of_other_stack(name);
                for round in 0..6 {
                    let properties = world.manifest(&[&aws_auth(&admin(&format!("ours-{name}{round}")))]);
                    if round == 0 { access.create(&properties) } else { access.update(&properties) }
                        .succeeded();
                }
            })
        });
        let results = stacks.map(|stack| stack.join());
        is_done.store(true, Ordering::Relaxed);
        results.into_iter().for_each(Result::unwrap);
        writer.join().unwrap()
    });
    let roles = roles(&world);
    assert!(
        written > 0 && roles.starts_with(NODES) && ["a5", "b5", "c5"].iter().all(|last| roles.contains(last)),
        "{roles}"
    );
    assert_eq!([roles.matches("role/group-").count(), roles.matches("role/ours-").count()], [written, 3]);
}

#[test]
fn a_list_that_cannot_be_read_is_not_touched_and_blocks_no_delete() {
    let world = World::default();
    let _alone = alone(&world, Some(NODES));
    let mut access = world.resource("Access");
    access.create(&world.manifest(&[&aws_auth(&admin("a"))])).succeeded();
    world.kubectl(&format!(r#"patch {OBJECT} --patch={{"data":{{"mapRoles":"[broken"}}}}"#), "");
    access
        .update(&world.manifest(&[&aws_auth(&admin("b"))]))
        .failed("InvalidRequest", &["in the cluster: mapRoles has, in line"]);
    access.delete().says(&["Could not undo"]).succeeded();
    assert_eq!(roles(&world), "[broken");
    world.kubectl(&format!("delete {OBJECT}"), "");
}

#[test]
fn overwrite_revokes_what_was_claimed_before_it_unless_the_stack_rolls_back() {
    for rolls_back in [false, true] {
        let world = World::default();
        let migrated = admin("a") + &admin("b") + NODES;
        let _alone = alone(&world, Some(&(migrated.clone() + &admin("theirs"))));
        let overwriting =
            |roles: &str| world.manifest(&[&annotated(&aws_auth(roles), "cfn-eks/on-existing: overwrite")]);
        let left =
            || ["a", "b", "theirs", "nodes"].map(|name| roles(&world).contains(&format!("role/{name}")));
        let (mut access, adopted) = (
            world.resource("Access"),
            world.manifest_with(&[&aws_auth(&migrated)], json!({"OnExisting": "Adopt"})),
        );
        access.create(&adopted).succeeded();
        access.update(&overwriting(&(migrated + &admin("theirs")))).succeeded();
        if rolls_back {
            access.roll_back(&adopted).succeeded();
        } else {
            access.update(&overwriting(&(admin("a") + &admin("theirs")))).succeeded();
            assert_eq!(left(), [true, false, true, true]);
        }
        access.delete().succeeded();
        assert_eq!(left(), [rolls_back, rolls_back, true, true]);
    }
}
