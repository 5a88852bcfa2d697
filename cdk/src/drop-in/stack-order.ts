import { Stack } from "aws-cdk-lib/core";
import { referencesOf } from "./internals";
import { constructsOf, elementsOf, topStackOf } from "./scopes";

/** Which stacks are deployed after which. CDK itself works that out only when the aspects have run. */
export class StackOrder {
  private readonly needed = new Map<Stack, Set<Stack>>();

  isAfter(stack: Stack, other: Stack): boolean {
    // It grows during the loop, and so reaches all that is needed in turn.
    const earlier = new Set(this.neededBy(stack));
    for (const needed of earlier) {
      this.neededBy(needed).forEach((it) => earlier.add(it));
    }
    return earlier.has(other);
  }

  private neededBy(stack: Stack): Set<Stack> {
    let needed = this.needed.get(stack);
    if (needed === undefined) {
      const referenced = elementsOf(stack).flatMap(referencesOf);
      const given = constructsOf(stack).flatMap(({ node }) => node.dependencies);
      const targets = [...stack.dependencies, ...given, ...referenced.map(({ target }) => target)];
      needed = new Set(targets.filter(({ node }) => node.scopes.some((it) => Stack.isStack(it))).map(topStackOf));
      needed.delete(stack);
      this.needed.set(stack, needed);
    }
    return needed;
  }
}
