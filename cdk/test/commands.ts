import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { CHECKOUT, newFolder, SCHEMAS } from "./support";

export const CFN_EKS = resolve(process.env.CFN_EKS ?? join(CHECKOUT, "target/debug/cfn-eks"));

/** Has our tools, and leads nothing to AWS. */
export function offline(): NodeJS.ProcessEnv {
  return {
    PATH: [join(CHECKOUT, ".tools/venv/bin"), join(CHECKOUT, ".tools/conda/bin"), process.env.PATH].join(":"),
    HOME: newFolder(),
    AWS_ACCESS_KEY_ID: "none",
    AWS_SECRET_ACCESS_KEY: "none",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ENDPOINT_URL: "http://127.0.0.1:1",
    CFN_EKS,
  };
}

/** Gives all that the command prints, and throws if it fails. */
export function run(command: string, args: string[], cwd = CHECKOUT, env = offline()): string {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env, encoding: "utf8", timeout: 300_000 });
  assert.ifError(error);
  assert.equal(status, 0, stdout + stderr);
  return stdout + stderr;
}

/** Runs a shell script, which finds the command in `$CFN_EKS`, with a sandbox of its own. */
export function inSandbox(folder: string, script: string, args: string[] = [], options: string[] = []): string {
  return run(CFN_EKS, ["sandbox", ...options, "--", "sh", "-euc", script, "sh", ...args], folder);
}

/** A redundant `DependsOn`, which the CDK gives to each cluster. */
export const CLUSTER_WARNINGS = ["W3005"];

/** What cfn-lint and cloudformation-validate say. `ignored` are rules of cfn-lint. */
export function lint(template: string, ignored: string[] = []): string {
  const schemas = newFolder();
  for (const file of Object.values(SCHEMAS)) {
    copyFileSync(join(CHECKOUT, file), join(schemas, file));
  }
  const ignoring = ignored.flatMap((rule) => ["--ignore-checks", rule]);
  return (
    run("cfn-lint", ["--registry-schemas", schemas, "--template", template, ...ignoring]) +
    run("python", ["tools/validate.py", template])
  );
}
