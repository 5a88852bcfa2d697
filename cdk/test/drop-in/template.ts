/** As much of CloudFormation's template language as CDK writes for a cluster's resources. */
import assert from "node:assert/strict";

export interface Resource {
  Type: string;
  Properties?: Record<string, unknown>;
  DependsOn?: string[];
  Condition?: string;
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
}

export interface Template {
  Transform?: string;
  Parameters?: Record<string, { Type: string; Default?: string }>;
  Resources: Record<string, Resource>;
  Outputs?: Record<string, { Value: unknown; Export?: { Name: string } }>;
}

export const isKubectl = ({ Type }: Resource) => /^Custom::AWSCDK-EKS-(Kubernetes|HelmChart)/.test(Type);
export const isOurs = ({ Type }: Resource) => /::EKS::(Manifest|HelmRelease)$/.test(Type);

export function resourcesOf(template: Template, isWanted: (resource: Resource) => boolean): [string, Resource][] {
  return Object.entries(template.Resources).filter(([, resource]) => isWanted(resource));
}

/** The arguments of every use of a function. */
export function usesOf(name: string, value: unknown): unknown[] {
  const entries = typeof value === "object" ? Object.entries<unknown>({ ...value }) : [];
  return entries.flatMap(([key, inner]) => (key === name ? [inner] : usesOf(name, inner)));
}

/** Each as `-v` names it: `Queue`, `Queue.Arn`, or an export's name. */
export function referencesIn(value: unknown): string[] {
  const attributes = usesOf("Fn::GetAtt", value).map((parts) => (parts as string[]).join("."));
  return [...usesOf("Ref", value), ...attributes, ...usesOf("Fn::ImportValue", value)] as string[];
}

export function evaluate(value: unknown, valueOf: (reference: string) => string): unknown {
  if (typeof value !== "object" || value === null) {
    // A handler gets every scalar as text.
    return String(value);
  }
  if (Array.isArray(value)) {
    return value.map((item) => evaluate(item, valueOf));
  }
  const entries = Object.entries(value).map(([key, inner]) => [key, evaluate(inner, valueOf)] as const);
  const [name = "", argument] = entries[0] ?? [];
  const [first, second] = argument as [string, string[]];
  switch (name) {
    case "Ref":
    case "Fn::ImportValue":
      return valueOf(argument as string);
    case "Fn::GetAtt":
      return valueOf((argument as string[]).join("."));
    case "Fn::Join":
      return second.join(first);
    case "Fn::Sub":
      return (argument as string).replace(/\$\{(.+?)\}/g, (_, reference: string) => valueOf(reference));
    default:
      assert.ok(!name.startsWith("Fn::"), `${name} is not simulated`);
      return Object.fromEntries(entries);
  }
}

/** Each resource comes after those that it needs. */
export function inOrder({ Resources }: Template): string[] {
  const sorted = new Set<string>();
  const visit = (id: string) => {
    const resource = Resources[id];
    if (resource && !sorted.has(id)) {
      const needed = referencesIn(resource.Properties).map((reference) => reference.split(".")[0] ?? "");
      [...(resource.DependsOn ?? []), ...needed].forEach(visit);
      sorted.add(id);
    }
  };
  Object.keys(Resources).forEach(visit);
  return [...sorted];
}
