//! Resources of two stacks, and someone with kubectl, do random things to the same few objects,
//! while calls are killed. A model of the ownership rules says what the cluster must then be.

use std::collections::BTreeMap;

use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Resource, SANDBOX};
use cfn_eks_sandbox::Caller;
use serde_json::{Value, json};

use super::run::{Disturbance, Resume, Run};

const OBJECTS: usize = 4;
const STEPS: usize = 60;
/// In each stack, two that hold objects and one that patches them.
const RESOURCES: usize = 6;

/// A resource from its create to its delete: its number, and the step of that create.
type Life = (usize, usize);

#[derive(Clone, Default)]
struct Object {
    /// The step that made it.
    born: usize,
    value: String,
    holders: Vec<Life>,
    /// The values of a further key, the one in force last.
    patches: Vec<(Life, String)>,
}

#[derive(Clone, Default)]
struct Listing {
    value: String,
    /// The holders to give it back to.
    lent_by: Option<Vec<Life>>,
}

#[derive(Clone, Default)]
struct Model {
    objects: BTreeMap<usize, Object>,
    listings: BTreeMap<Life, BTreeMap<usize, Listing>>,
}

fn patches(resource: usize) -> bool {
    resource % 3 == 2
}

impl Model {
    /// `None` if it must be refused.
    fn deploy(mut self, me: Life, wanted: &[usize], adopts: bool, step: usize) -> Option<Self> {
        let (value, mut before) = (format!("v{step}"), self.listings.remove(&me).unwrap_or_default());
        let mut listed = BTreeMap::new();
        for name in wanted {
            let mut lent_by = before.remove(name).and_then(|listing| listing.lent_by).filter(|_| adopts);
            if patches(me.0) {
                let patches = &mut self.objects.get_mut(name)?.patches;
                patches.retain(|(patcher, _)| *patcher != me);
                patches.push((me, value.clone()));
            } else {
                let object = self.objects.entry(*name).or_insert(Object {
                    born: step,
                    holders: vec![me],
                    ..Object::default()
                });
                let others: Vec<_> = object
                    .holders
                    .iter()
                    .filter_map(|life| Some((life, self.listings.get(life)?.get(name)?)))
                    .collect();
                if !object.holders.contains(&me) {
                    if others.iter().any(|(life, _)| life.0 / 3 == me.0 / 3) {
                        lent_by = others.iter().find_map(|(_, listing)| listing.lent_by.clone()).or(lent_by);
                    } else {
                        lent_by = Some(adopts.then(|| std::mem::take(&mut object.holders))?);
                    }
                }
                object.holders.retain(|holder| *holder != me);
                object.holders.push(me);
                object.value.clone_from(&value);
            }
            listed.insert(*name, Listing { value: value.clone(), lent_by });
        }
        self.let_go(me, before);
        self.listings.insert(me, listed);
        Some(self)
    }

    fn let_go(&mut self, me: Life, listings: BTreeMap<usize, Listing>) {
        for (name, listing) in listings {
            let Some(object) = self.objects.get_mut(&name) else { continue };
            object.patches.retain(|(patcher, _)| *patcher != me);
            let Some(place) = object.holders.iter().position(|holder| *holder == me) else { continue };
            object.holders.remove(place);
            match (object.holders.last(), listing.lent_by) {
                (Some(last), _) if place == object.holders.len() => {
                    let version = self.listings.get(last).and_then(|listings| listings.get(&name));
                    version.into_iter().for_each(|version| object.value.clone_from(&version.value));
                }
                (Some(_), _) => {}
                (None, Some(lenders)) => object.holders = lenders,
                (None, None) => drop(self.objects.remove(&name)),
            }
        }
    }
}

#[test]
fn random_operations_of_two_stacks_follow_the_ownership_rules() {
    let seeds = if super::runs_all() { 1..=20 } else { 1..=1 };
    let refusals: usize = seeds.clone().map(play).sum();
    println!("model: {} operations, of which {refusals} were rightly refused", seeds.count() * STEPS);
    assert!(refusals > 0);
}

fn play(seed: u64) -> usize {
    let (run, mut random, mut model) =
        (Run::new(Disturbance::None), fastrand::Rng::with_seed(seed), Model::default());
    let (world, other_stack) = (&run.world, Caller::new_stack_id("other"));
    world.create_foreign(&[NAMESPACE]);
    let (mut story, mut uids, mut refusals) = (format!("seed {seed}"), BTreeMap::new(), 0);
    for step in 1..=STEPS {
        let number = random.usize(..=RESOURCES);
        let wanted: Vec<usize> = (0..OBJECTS)
            .filter(|name| random.bool() && (!patches(number) || model.objects.contains_key(name)))
            .collect();
        let life = model.listings.keys().find(|life| life.0 == number).copied();
        if number == RESOURCES {
            let name = random.usize(..OBJECTS);
            story += &format!("\n{step}: kubectl creates or deletes c{name}");
            if model.objects.remove(&name).is_some() {
                world.kubectl(&format!("delete configmap/c{name}"), "");
            } else {
                world.create_foreign(&[&config_map(&format!("c{name}"), "theirs")]);
                model
                    .objects
                    .insert(name, Object { born: step, value: "theirs".into(), ..Object::default() });
            }
        } else if life.is_some() || !wanted.is_empty() {
            let (deletes, adopts) =
                (life.is_some() && (wanted.is_empty() || random.u8(..4) == 0), random.u8(..3) == 0);
            let action = if deletes {
                "DELETE"
            } else if life.is_some() {
                "UPDATE"
            } else {
                "CREATE"
            };
            let resume = *random
                .choice(&[Resume::WithNewestContext, Resume::WithEarlierContext, Resume::BesideACopy])
                .unwrap();
            let kill = Disturbance::Kill(random.usize(1..8), resume);
            story += &format!("\n{step}: resource {number} {action} {wanted:?}, adopts: {adopts}, {kill:?}");

            let mut resource = world.resource(&format!("R{number}"));
            if number >= RESOURCES / 2 {
                resource.target.stack_id.clone_from(&other_stack);
            }
            let (key, on_existing) = if patches(number) {
                ("patch", "Patch")
            } else {
                ("key", if adopts { "Adopt" } else { "Fail" })
            };
            let documents: Vec<_> = wanted
                .iter()
                .map(|name| config_map(&format!("c{name}"), &format!("v{step}")).replace("key", key))
                .collect();
            let properties = json!({"Name": format!("{}-{number}", world.name), "OnExisting": on_existing});
            let event =
                resource.event(action, &world.manifest_with(&[&documents.join("\n---\n")], properties));
            let (response, _) =
                run.disturbed(kill, &mut resource, &event, None::<fn(&mut Resource) -> Value>);

            let me = life.unwrap_or((number, step));
            let next = model.clone().deploy(me, if deletes { &[] } else { &wanted }, adopts, step);
            assert_eq!(response["status"] == "SUCCESS", next.is_some(), "{story}\n{}", response["message"]);
            refusals += usize::from(next.is_none());
            model = next.unwrap_or(model);
            model.listings.retain(|life, _| !deletes || *life != me);
        }
        for name in 0..OBJECTS {
            let live = SANDBOX
                .read(&format!("/api/v1/namespaces/{}/configmaps/c{name}", world.name))
                .unwrap_or_default();
            let expected = model.objects.get(&name).map(|object| {
                let uid = uids.entry((name, object.born)).or_insert(live["metadata"]["uid"].clone());
                json!([uid, object.value, object.patches.last().map(|(_, value)| value)])
            });
            let actual = json!([live["metadata"]["uid"], live["data"]["key"], live["data"]["patch"]]);
            assert_eq!(actual, expected.unwrap_or(json!([null, null, null])), "c{name} after {story}");
        }
    }
    refusals
}
