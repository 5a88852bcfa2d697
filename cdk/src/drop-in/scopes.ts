import { CfnElement, Stack, Stage } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import type { CfnEksOptions } from "../cfn-eks";
import { fail } from "../checks";

const enabled = new WeakMap<IConstruct, CfnEksOptions>();

export function remember(scope: IConstruct, options: CfnEksOptions): void {
  // A migration's guards are those of a whole template.
  if (!Stage.isStage(scope) && !Stack.isStack(scope)) {
    fail(scope, "CfnEks.enable takes an app, a stage or a stack");
  }
  if (enabled.has(scope)) {
    fail(scope, "CfnEks.enable has been called for this scope already");
  }
  enabled.set(scope, { ...options });
}

/** Undefined where the drop-in is not enabled. */
export function optionsFor(construct: IConstruct): CfnEksOptions | undefined {
  const given = construct.node.scopes.flatMap((scope) => enabled.get(scope) ?? []);
  return given.length > 0 ? given.reduce((outer, inner) => ({ ...outer, ...inner })) : undefined;
}

/** Without those of inner stages, which are synthesized on their own. */
export function constructsOf(scope: IConstruct): IConstruct[] {
  return [scope, ...scope.node.children.filter((child) => !Stage.isStage(child)).flatMap(constructsOf)];
}

export function elementsOf(scope: IConstruct): CfnElement[] {
  return constructsOf(scope).filter((it) => CfnElement.isCfnElement(it));
}

export function topStackOf(construct: IConstruct): Stack {
  const stack = Stack.of(construct);
  return stack.nestedStackParent ? topStackOf(stack.nestedStackParent) : stack;
}
