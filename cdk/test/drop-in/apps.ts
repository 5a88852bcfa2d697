// Small apps with the drop-in, and the resources that they synthesize.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type * as eks from "aws-cdk-lib/aws-eks";
import { Stack, type App } from "aws-cdk-lib/core";
import { CfnEks, type CfnEksOptions } from "../../src";
import { readJson } from "../support";
import { env, newApp, type Module } from "./modules";
import { resourcesOf, type Resource, type Template } from "./template";

export const settings = (name = "settings") => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
export const chart = { chart: "web", repository: "https://charts.example.com", version: "1.0.0" };

function templateFiles(app: App): string[] {
  const { directory } = app.synth();
  const names = readdirSync(directory, { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".template.json")).map((name) => join(directory, name));
}

/** Of all the app's templates, nested ones too. */
export function resources(app: App, isWanted: (resource: Resource) => boolean = () => true): [string, Resource][] {
  return templateFiles(app).flatMap((file) => resourcesOf(readJson(file) as Template, isWanted));
}

export function only(app: App, isWanted: (resource: Resource) => boolean): Resource {
  const found = resources(app, isWanted);
  assert.equal(found.length, 1);
  return (found[0] as [string, Resource])[1];
}

export function enabled(options?: CfnEksOptions): { app: App; stack: Stack } {
  const app = newApp();
  CfnEks.enable(app, options);
  return { app, stack: new Stack(app, "Shop", { env }) };
}

export function imported(module: Module, stack: Stack, attributes: Partial<eks.ClusterAttributes> = {}): eks.ICluster {
  return module.eks.Cluster.fromClusterAttributes(stack, "Imported", { clusterName: "prod", ...attributes });
}
