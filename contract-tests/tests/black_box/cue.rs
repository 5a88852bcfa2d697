//! Folders with a CUE package.

use std::process::Command;

use cfn_eks_contract_tests::sources::*;
use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{Verdict, World, succeed};
use cfn_eks_sandbox::tool;
use serde_json::{Value, json};

use crate::kustomize::contents;
use crate::sources::refused;

const MODULE: (&str, &str) =
    ("cue.mod/module.cue", "module: \"example.com/a\"\nlanguage: version: \"v0.16.0\"\n");
const TREE: Files = &[
    MODULE,
    (
        "lib/lib.cue",
        "package lib\n#Map: {apiVersion: \"v1\", kind: \"ConfigMap\", ...}\nunset: *\"library\" | string @tag(Text)\n",
    ),
    ("envs/other.cue", "package other\nbroken: int @tag(Text,type=int)\n"),
    (
        "envs/all.cue",
        "package app\nimport (\n\"encoding/base64\"\n\"example.com/a/lib\"\n)\ntext: *\"default\" | string @tag(Text)\n\
         count: int & >0 @tag(Count,type=int)\nloud: *false | bool @tag(Loud,type=bool)\nleft: *\"alone\" | string @tag(Undeclared)\n\
         maps: [for i in [1, 2] {lib.#Map & {metadata: name: \"m\\(i)\", data: {all: \"\\(count*i) \\(loud) \\(left) \\(lib.unset) ${Count}\"}}}]\n\
         deep: er: {apiVersion: \"v1\", kind: \"Secret\", metadata: name: stage, data: a: base64.Encode(null, text)}\nstage: string\n",
    ),
    ("envs/prod/prod.cue", "\u{feff}package app\r\nstage: \"prod\"\r\n"),
    ("envs/prod/_old.cue", "package old"),
    ("envs/prod/debug.cue", "@if(debug)\npackage debug"),
    ("envs/dev/dev.cue", "package app\nstage: \"dev\"\n"),
];

#[test]
fn the_result_is_that_of_cue_with_the_values_as_tags() {
    let (ours, by_hand, folder) = (World::default(), World::default(), tempfile::tempdir().unwrap());
    let text = "a \"b\" \\(c)\n${Count} é";
    let lookups = json!({"Text": {"Secret": ours.put_secret("text", text)}});
    let properties = json!({"Path": "envs/prod", "Lookups": lookups, "Variables": {"Count": 3, "Loud": true, "Unused": "a"}});
    ours.resource("Web").create(&ours.from_url(&ours.serve("tree.tgz", tgz(TREE)), properties)).succeeded();

    write_files(folder.path(), TREE);
    let mut cue = Command::new(tool("cue").unwrap());
    cue.env_clear().env("HOME", folder.path()).env("CUE_REGISTRY", "none").current_dir(&folder);
    let output = succeed(cue.args([
        "export",
        "./envs/prod",
        "-t",
        "Count=3",
        "-t",
        "Loud=true",
        "-t",
        &format!("Text={text}"),
    ]));
    let exported: Value = serde_json::from_str(&output).unwrap();
    by_hand.create_foreign(&[
        NAMESPACE,
        &exported["maps"][0].to_string(),
        &exported["maps"][1].to_string(),
        &exported["deep"]["er"].to_string(),
    ]);
    assert_eq!((contents(&ours).len(), contents(&ours)), (3, contents(&by_hand)));
}

#[test]
fn errors_have_file_and_line_and_no_value_and_no_registry_is_asked() {
    let world = World::default();
    for (source, expected) in [
        ("a: 1\na: 2", &["conflicting values", "app/a.cue:2:4", "app/a.cue:3:4"][..]),
        ("a: =~\"^x\" @tag(V)", &["invalid value \"***\"", "app/a.cue:2"]),
        ("a: int @tag(V,type=int)", &["app/a.cue, line 2: the value of V is not of the tag's type, int"]),
        ("a: string @tag(Missing)", &["a: incomplete value string"]),
        ("a: {", &["app/a.cue:2"]),
        ("a: 1", &["has no objects in app"]),
        ("a: b: {apiVersion: \"v1\", kind: \"Secret\"}", &["the CUE value a.b", "no metadata.name"]),
        ("import \"registry.example/x\"\na: x.y", &["registry.example/x"]),
    ] {
        let url = world.serve("bad.tgz", tgz(&[MODULE, ("app/a.cue", &format!("package app\n{source}"))]));
        refused(
            &world,
            &url,
            json!({"Path": "app", "Variables": {"V": "correct-horse"}}),
            "InvalidRequest",
            expected,
        );
    }
}
