import assert from "node:assert/strict";
import { join } from "node:path";
import type { CloudAssembly } from "aws-cdk-lib/cx-api";
import { newFolder } from "../support";
import { callKubectlHandler } from "./kubectl-handler";
import type { Sandbox } from "./sandbox";
import { evaluate, inOrder, isKubectl, isOurs, referencesIn, resourcesOf, usesOf, type Template } from "./template";

const PSEUDO_PARAMETERS: Record<string, string> = {
  "AWS::AccountId": "123456789012",
  "AWS::Partition": "aws",
  "AWS::Region": "us-east-1",
  "AWS::URLSuffix": "amazonaws.com",
};

interface Deployed {
  template: Template;
  /** What each custom resource was last sent. */
  sent: Map<string, Record<string, unknown>>;
  attributes: Map<string, string>;
}

/**
 * Plays CloudFormation for a whole app. CDK's custom resources go to its real handler, and our types to `cfn-eks
 * deploy`. Other resources only give made-up values.
 */
export class Account {
  private readonly stacks = new Map<string, Deployed>();

  constructor(readonly sandbox: Sandbox) {}

  /** Throws CloudFormation's refusal, or the output of a deployment that has rolled back. */
  async deploy(assembly: CloudAssembly): Promise<void> {
    for (const { stackName, template } of assembly.stacks) {
      await this.deployStack(assembly.directory, stackName, template as Template);
    }
  }

  async destroy(): Promise<void> {
    for (const [name, stack] of [...this.stacks].reverse()) {
      if (resourcesOf(stack.template, isOurs).length > 0) {
        await this.sandbox.run("cfn-eks", ["delete", name]);
      }
      await this.cleanUp(stack, { Resources: {} });
      this.stacks.delete(name);
    }
  }

  private async deployStack(folder: string, name: string, template: Template): Promise<void> {
    const before = this.stacks.get(name);
    this.checkChangeSet(name, template);
    const stack: Deployed = { template, sent: new Map(before?.sent), attributes: new Map(before?.attributes) };
    for (const id of inOrder(template)) {
      await this.putCustomResource(folder, stack, id);
    }
    const ours = resourcesOf(template, isOurs);
    if (ours.length > 0) {
      const isOfOurs = (reference: string) => ours.some(([id]) => reference.split(".")[0] === id);
      const needed = [...new Set(referencesIn(ours))].filter((it) => !isOfOurs(it) && !it.startsWith("AWS::"));
      // The sandbox knows what our own resources have exported.
      const given = needed.filter((it) => !/Manifest\w*Output|Manifest\w*Value/.test(it));
      const values = given.flatMap((reference) => ["-v", `${reference}=${this.valueOf(stack, reference)}`]);
      await this.sandbox.run("cfn-eks", ["deploy", folder, "-s", name, ...values]);
    }
    if (before) {
      await this.cleanUp(before, template);
    }
    this.stacks.set(name, stack);
  }

  private checkChangeSet(name: string, template: Template): void {
    const before = this.stacks.get(name)?.template;
    const templates = [...this.stacks.values()].map((stack) => stack.template);
    const stored = templates.flatMap((it) => resourcesOf(it, ({ Type }) => Type === "AWS::SSM::Parameter"));
    for (const { Default } of Object.values(template.Parameters ?? {})) {
      const exists = stored.some(([, { Properties }]) => Properties?.Name === Default);
      assert.ok(
        exists || !Default?.startsWith("/cfn-eks/migrations/"),
        `Unable to fetch parameters [${Default ?? ""}]`,
      );
    }

    const retyped = Object.entries(template.Resources).filter(
      ([id, { Type }]) => (before?.Resources[id]?.Type ?? Type) !== Type,
    );
    assert.ok(retyped.length === 0, "Update of resource type is not permitted");

    const imported = usesOf("Fn::ImportValue", templates);
    const lost = exportsOf(before).filter((it) => imported.includes(it) && !exportsOf(template).includes(it));
    assert.deepEqual(lost, [], "Exports cannot be deleted as they are in use");
  }

  private async putCustomResource(folder: string, stack: Deployed, id: string): Promise<void> {
    const resource = stack.template.Resources[id];
    if (!resource || !isKubectl(resource)) {
      return;
    }
    const properties = evaluate(resource.Properties, (it) => this.valueOf(stack, it)) as Record<string, string>;
    if (JSON.stringify(properties) === JSON.stringify(stack.sent.get(id))) {
      return;
    }
    if (properties.ChartAssetURL !== undefined) {
      await this.upload(folder, properties.ChartAssetURL);
    }
    const request = stack.sent.has(id) ? "Update" : "Create";
    const attributes = await callKubectlHandler(this.sandbox, request, resource.Type, properties);
    stack.sent.set(id, properties);
    Object.entries(attributes).forEach(([name, value]) => stack.attributes.set(`${id}.${name}`, value));
  }

  private async cleanUp({ template, sent }: Deployed, next: Template): Promise<void> {
    for (const id of inOrder(template).reverse()) {
      const [resource, properties] = [template.Resources[id], sent.get(id)];
      if (
        resource &&
        isKubectl(resource) &&
        properties &&
        !(id in next.Resources) &&
        resource.DeletionPolicy !== "Retain"
      ) {
        await callKubectlHandler(this.sandbox, "Delete", resource.Type, properties);
      }
    }
  }

  private async upload(folder: string, url: string): Promise<void> {
    const [, , bucket = "", key = ""] = url.split("/");
    const archive = join(newFolder(), key);
    const script = 'cd "$1" && python -m zipfile -c "$2" * && aws s3 mb "s3://$3" && aws s3 cp "$2" "$4"';
    const source = join(folder, `asset.${key.replace(".zip", "")}`);
    await this.sandbox.run("sh", ["-c", script, "sh", source, archive, bucket, url]);
  }

  private valueOf(stack: Deployed, reference: string): string {
    for (const other of this.stacks.values()) {
      const output = Object.values(other.template.Outputs ?? {}).find((it) => it.Export?.Name === reference);
      if (output) {
        return evaluate(output.Value, (it) => this.valueOf(other, it)) as string;
      }
    }
    const isCluster = /EKS(::|-)Cluster$/.test(stack.template.Resources[reference]?.Type ?? "");
    const madeUp = `arn:aws:iam::123456789012:role/${reference}`;
    return isCluster ? "sandbox" : (PSEUDO_PARAMETERS[reference] ?? stack.attributes.get(reference) ?? madeUp);
  }
}

function exportsOf(template?: Template): string[] {
  return Object.values(template?.Outputs ?? {}).flatMap((output) => output.Export?.Name ?? []);
}
