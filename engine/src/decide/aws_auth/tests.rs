use serde_json::json;

use super::*;

const NODES: &str = "# Nodes\n  - rolearn: arn:Nodes\n    groups: [system:nodes]\n  # People\n  - roleARN: arn:dev # by hand\n    username: dev\n";

fn roles(text: &str) -> Value {
    json!({"data": {"mapRoles": text}})
}

fn run(live: &mut Value, me: &str, wanted: Option<&str>) -> String {
    merge(live, me, wanted.map(roles).as_ref()).unwrap();
    live["data"]["mapRoles"].text().to_owned()
}

#[test]
fn the_text_of_others_stays_as_it_is() {
    let mut live = roles(NODES);
    let added = run(&mut live, "a", Some("[{rolearn: 'arn:ci', groups: [x], username: '{{A}}: #1'}]"));
    assert_eq!(
        added,
        format!("{NODES}  - groups: [\"x\"]\n    rolearn: \"arn:ci\"\n    username: \"{{{{A}}}}: #1\"\n")
    );
    assert_eq!(run(&mut live, "a", None), NODES);
    assert_eq!(live["metadata"]["annotations"], json!({}));
}

#[test]
fn claims_on_one_entry_go_in_any_order_and_the_earlier_entry_comes_back() {
    for (first, second, between) in [("a", "b", "b"), ("b", "a", "a")] {
        let mut live = roles(NODES);
        for me in ["a", "b"] {
            run(&mut live, me, Some(&format!("- {{rolearn: 'ARN:DEV', username: {me}}}")));
        }
        assert!(run(&mut live, first, None).ends_with(&format!("username: \"{between}\"\n")));
        assert!(
            run(&mut live, second, None)
                .ends_with("# People\n  - roleARN: \"arn:dev\"\n    username: \"dev\"\n")
        );
    }
}

#[test]
fn an_entry_that_someone_has_changed_since_is_theirs() {
    let (mut live, wanted) = (Value::Null, "- {rolearn: 'arn:ci', username: ours}");
    let edited = run(&mut live, "a", Some(wanted)).replace("ours", "theirs");
    assert_eq!(drift(&live, &roles(wanted)).unwrap(), [""; 0]);
    live["data"]["mapRoles"] = edited.as_str().into();
    assert_eq!(drift(&live, &roles(wanted)).unwrap(), ["data.mapRoles[arn:ci]"]);
    assert_eq!(run(&mut live, "a", None), edited);
}

#[test]
fn a_node_role_is_neither_demoted_nor_removed_unless_the_definition_says_delete() {
    let demotion = merge(&mut roles(NODES), "a", Some(&roles("- {rolearn: 'arn:nodes', groups: [x]}")));
    assert!(demotion.unwrap_err().cause.contains("system:nodes"));
    for (on_remove, stays) in [("", true), ("delete", false)] {
        let (mut live, mut wanted) = (Value::Null, roles("- {rolearn: 'arn:new', groups: ['system:nodes']}"));
        wanted["metadata"]["annotations"][annotations::ON_REMOVE] = on_remove.into();
        merge(&mut live, "a", Some(&wanted)).unwrap();
        assert_eq!(run(&mut live, "a", None).contains("arn:new"), stays);
    }
}

#[test]
fn lists_in_any_style_keep_their_entries_and_account_ids_their_digits() {
    for text in
        ["[012345670123]", "[\n\"012345670123\"\n]", "---\n- 012345670123", "\u{feff}- &a 012345670123\r\n"]
    {
        let mut live = json!({"data": {"mapAccounts": text}});
        merge(&mut live, "a", Some(&json!({"data": {"mapAccounts": "- 000000000007"}}))).unwrap();
        let list = List::read("", live["data"]["mapAccounts"].text()).unwrap();
        assert_eq!(list.entries().collect::<Vec<_>>(), ["012345670123", "000000000007"], "{text}");
    }
}

#[test]
fn what_cannot_be_merged_is_refused() {
    for (data, expected) in [
        (json!({"mapRole": ""}), "data.mapRole cannot be merged"),
        (json!({"mapRoles": [1]}), "each as text"),
        (json!({"mapRoles": "rolearn: a"}), "mapRoles is not a YAML list"),
        (json!({"mapUsers": "- rolearn: a"}), "an entry of mapUsers has no userarn"),
        (json!({"mapRoles": "[{rolearn: a}, {rolearn: A}]"}), "mapRoles has a twice"),
        (json!({"mapRoles": "- a: ["}), "mapRoles has, in line"),
    ] {
        let cause = check(&json!({"data": data})).unwrap_err().cause;
        assert!(cause.contains(expected), "{cause}");
    }
}

#[test]
fn the_mark_of_format_2_opens() {
    let mut live =
        serde_json::from_str(include_str!("../../../../contract-tests/fixtures/format-2-aws-auth.json"))
            .unwrap();
    assert!(run(&mut live, "kube-system/Access/0123abcd", None).ends_with("username: \"theirs\"\n"));
}

#[test]
fn no_claim_changes_how_the_nodes_of_someone_else_log_in() {
    let node = "- {rolearn: 'arn:n', username: node, groups: ['system:bootstrappers', 'system:nodes']}";
    for by_a_stack in [false, true] {
        for (from, to, is_allowed) in
            [("node,", "ci,", false), ("'system:bootstrappers', ", "", false), ("]", ", more]", true)]
        {
            let mut live = roles(if by_a_stack { "" } else { node });
            run(&mut live, "a", by_a_stack.then_some(node));
            assert_eq!(
                merge(&mut live, "b", Some(&roles(&node.replace(from, to)))).is_ok(),
                is_allowed,
                "{to}"
            );
        }
    }
}

#[test]
fn neither_a_repaired_edit_nor_keep_changes_what_comes_back() {
    let (mut live, wanted) = (roles(NODES), "- {rolearn: 'arn:ci', groups: [viewers]}");
    live["data"]["mapRoles"] = run(&mut live, "a", Some(wanted)).replace("viewers", "system:masters").into();
    run(&mut live, "a", Some(wanted));
    assert_eq!(run(&mut live, "a", None), NODES);

    let mut kept = roles(&format!("{wanted}\n- {{rolearn: 'arn:dev', username: typo}}"));
    kept["metadata"]["annotations"][annotations::ON_REMOVE] = "keep".into();
    merge(&mut live, "a", Some(&kept)).unwrap();
    let left = run(&mut live, "a", None);
    assert!(left.contains("arn:ci") && left.contains("arn:dev") && !left.contains("typo"), "{left}");
}

#[test]
fn overwrite_makes_an_entry_ours_only_if_we_have_claimed_it_without_and_no_node_needs_it() {
    let (dev, nodes) =
        ("- {rolearn: 'arn:dev', username: dev}", "- {rolearn: 'arn:n', groups: ['system:nodes']}");
    for (entry, story, stays) in [
        (dev, "plain", true),
        (dev, "plain overwrite", false),
        (dev, "plain overwrite overwrite plain", false),
        (dev, "overwrite overwrite", true),
        (dev, "overwrite plain overwrite", true),
        (dev, "plain overwrite back-to-plain", true),
        (dev, "plain overwrite back-to-plain overwrite", false),
        (dev, "plain overwrite back-to-overwrite", false),
        (nodes, "plain overwrite", true),
    ] {
        let mut live = roles(entry);
        for step in story.split(' ') {
            let mut wanted = roles(entry);
            wanted["metadata"]["annotations"][annotations::ON_REMOVE] = "delete".into();
            if step.ends_with("overwrite") {
                wanted["metadata"]["annotations"][annotations::ON_EXISTING] = "overwrite".into();
            }
            if step.starts_with("back") {
                remember(&mut live, "a", &wanted);
            }
            merge(&mut live, "a", Some(&wanted)).unwrap();
        }
        assert_eq!(run(&mut live, "a", None).contains("arn:"), stays, "{entry}: {story}");
    }
}
