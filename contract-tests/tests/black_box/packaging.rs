//! The registration package, checked by AWS's own tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use cfn_eks_contract_tests::{SANDBOX, World, assert_contains, built, checkout, run, succeed};
use cfn_eks_sandbox::tool;
use serde_json::Value;

fn make_package(folder: &Path, bootstrap: &Path, organisation: &str) -> (bool, String) {
    let variables = [
        format!("BOOTSTRAP={}", bootstrap.display()),
        format!("DIST={}", folder.display()),
        format!("ORG={organisation}"),
    ];
    run(Command::new("make").current_dir(checkout()).env_remove("MAKEFLAGS").arg("package").args(variables))
}

/// Unpacks a new package, and its handler, into `folder`.
fn unpack_package(folder: &Path, organisation: &str) {
    let (made, output) = make_package(folder, &built("bootstrap"), organisation);
    assert!(made, "{output}");
    for archive in ["manifest.zip", "handler.zip"] {
        succeed(Command::new(tool("unzip").unwrap()).current_dir(folder).arg(archive));
    }
}

/// With an empty environment, so that it can find no AWS account but the sandbox.
fn aws_tool(name: &str, world: &World, folder: &Path) -> Command {
    let mut command = Command::new(tool(name).unwrap());
    command
        .env_clear()
        .envs(SANDBOX.aws_environment(&world.role.credentials))
        .env("HOME", folder)
        .current_dir(folder);
    command
}

#[test]
fn the_packaged_handler_passes_cfn_validate_and_cfn_test() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    unpack_package(folder, "AWS");
    fs::rename(folder.join("schema.json"), folder.join("aws-eks-manifest.json")).unwrap();
    let world = World::running(folder.join("bootstrap"));
    let cfn = |arguments: &[&str]| {
        let mut python = aws_tool("python", &world, folder);
        succeed(
            python
                .env("PATH", tool("python").unwrap().parent().unwrap())
                .arg(checkout().join("tools/cfn_offline.py"))
                .args(arguments),
        )
    };
    assert_eq!(cfn(&["validate"]).trim(), "Resource schema is valid.");
    let report = cfn(&[
        "test",
        "--endpoint",
        world.function.url(),
        "--enforce-timeout",
        "30",
        "--",
        "-o",
        "log_cli=false",
    ]);
    // The two that are skipped are about tags, which the type does not have.
    assert_contains(&report, &["13 passed, 2 skipped"]);
}

#[test]
fn a_package_has_the_name_of_the_organisation_and_a_runnable_handler() {
    let folder = tempfile::tempdir().unwrap();
    unpack_package(folder.path(), "Acme");
    let read = |name| serde_json::from_slice::<Value>(&fs::read(folder.path().join(name)).unwrap()).unwrap();
    assert_eq!(
        [&read("schema.json")["typeName"], &read(".rpdk-config")["typeName"]],
        ["Acme::EKS::Manifest"; 2]
    );
    assert_eq!(read(".rpdk-config")["runtime"], "provided.al2023");
    assert_eq!(fs::metadata(folder.path().join("bootstrap")).unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn what_could_not_be_registered_or_run_is_not_packaged() {
    let folder = tempfile::tempdir().unwrap();
    let mut program = fs::read(built("bootstrap")).unwrap();
    let version = program.windows(10).position(|bytes| bytes == b"GLIBC_2.34").unwrap();
    program[version + 9] = b'9';
    let too_new = folder.path().join("too-new");
    fs::write(&too_new, program).unwrap();
    for (bootstrap, organisation, expected) in [
        (too_new, "Acme", "needs glibc 2.39"),
        (checkout().join("Makefile"), "Acme", "not an x86-64 Linux program"),
        (built("bootstrap"), "Amazon", "reserved"),
        (built("bootstrap"), "My-Org", "letters and digits"),
    ] {
        let (made, output) = make_package(folder.path(), &bootstrap, organisation);
        assert!(
            !made && output.contains(expected) && !folder.path().join("manifest.zip").exists(),
            "{output}"
        );
    }
}

#[test]
fn the_templates_pass_cfn_lint_with_our_schema() {
    let (world, schemas) = (World::default(), tempfile::tempdir().unwrap());
    fs::copy(checkout().join("aws-k8s-manifest.json"), schemas.path().join("manifest.json")).unwrap();
    let templates = ["template.yml", "examples/shop.yml"].map(|template| checkout().join(template));
    let mut lint = aws_tool("cfn-lint", &world, schemas.path());
    assert_eq!(succeed(lint.args(["--registry-schemas", ".", "--template"]).args(templates)).trim(), "");
}
