//! The kinds that the engine knows without discovery.

use cfn_eks_contract_tests::SANDBOX;

#[test]
fn the_common_kinds_are_as_the_server_describes_them() {
    for line in include_str!("../../../engine/src/cluster/common_kinds.txt").lines() {
        let [api_version, kind, ..] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let root = if api_version == "v1" { "api" } else { "apis" };
        let served = SANDBOX.read(&format!("/{root}/{api_version}")).unwrap();
        let resources = served["resources"].as_array().unwrap();
        let found = resources.iter().find(|resource| resource["kind"] == kind).unwrap();
        let plural = found["name"].as_str().unwrap();
        let has = |part| resources.iter().any(|resource| resource["name"] == format!("{plural}/{part}"));
        let traits =
            [("namespaced", found["namespaced"] == true), ("status", has("status")), ("scale", has("scale"))];
        let traits = traits.into_iter().filter_map(|(name, holds)| holds.then_some(name));
        assert_eq!([api_version, kind, plural].into_iter().chain(traits).collect::<Vec<_>>().join(" "), line);
    }
}
