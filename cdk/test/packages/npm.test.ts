import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { run } from "../commands";
import { CHECKOUT, newFolder } from "../support";
import { built } from "./built";

const MODULES = join(CHECKOUT, "cdk/node_modules");

// jsii writes the package's declarations, so they are checked apart from the source's.
for (const [age, suffix] of Object.entries({ newest: "", oldest: "-oldest" })) {
  test(`the npm package compiles and loads with the ${age} peers`, () => {
    const folder = newFolder();
    const installed = join(folder, "node_modules/cfn-eks");
    mkdirSync(installed, { recursive: true });
    run("tar", ["--extract", "--strip-components=1", "--file", built(".tgz")], installed);
    for (const peer of ["aws-cdk-lib", "constructs"]) {
      symlinkSync(join(MODULES, peer + suffix), join(folder, "node_modules", peer));
    }
    const source = readFileSync(join(CHECKOUT, "cdk/test/compatibility.ts"), "utf8");
    writeFileSync(join(folder, "app.ts"), source.replaceAll('"../src"', '"cfn-eks"'));

    // The links must not lead the oldest CDK to the newest constructs.
    const options = "--strict --skipLibCheck --preserveSymlinks --module node16 --target es2022".split(" ");
    assert.equal(run(join(MODULES, ".bin/tsc"), [...options, "app.ts"], folder), "");
    const loaded = run(
      process.execPath,
      ["--preserve-symlinks", "--print", 'Object.getPrototypeOf(require("./app").Subclass).name'],
      folder,
      { NODE_PATH: MODULES },
    );
    assert.equal(loaded, "KubernetesResource\n");
  });
}
