import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { CHECKOUT } from "../support";

/** The file with this ending that `make cdk-packages` has written. */
export function built(ending: string): string {
  const folder = resolve(CHECKOUT, process.env.DIST ?? "dist", "cdk");
  const name = readdirSync(folder).find((file) => file.endsWith(ending));
  assert.ok(name, `${folder} has no ${ending}: run make cdk-packages`);
  return join(folder, name);
}
