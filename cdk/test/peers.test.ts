import assert from "node:assert/strict";
import { test } from "node:test";
import { CHECKOUT, readJson } from "./support";

const { peerDependencies, devDependencies } = readJson(CHECKOUT, "cdk/package.json") as Record<
  "peerDependencies" | "devDependencies",
  Record<string, string>
>;

for (const [name, range] of Object.entries(peerDependencies)) {
  const expected = process.env.CDK_VERSION === "oldest" ? range.replace("^", "") : devDependencies[name];
  test(`this run uses ${name} ${String(expected)}`, () => {
    assert.equal((readJson(require.resolve(`${name}/package.json`)) as { version: string }).version, expected);
  });
}
