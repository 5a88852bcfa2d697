// A stack is deployed before those that import from it, and cannot drop an export that they still use. So what a
// step stops importing stays exported for that one deployment.

import { CfnElement, Reference, Token, Tokenization, type CfnResource } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { referencesOf } from "./internals";
import { elementsOf, topStackOf } from "./scopes";

/** `value` is a property that `consumer` is about to lose. */
export function keepExportOf(value: unknown, consumer: IConstruct): void {
  const token = Tokenization.reverse(value, { failConcat: false });
  if (token && Reference.isReference(token)) {
    keep(token, consumer);
  }
}

/** For constructs that are about to be removed. */
export function keepExportsTo(consumer: IConstruct): void {
  for (const reference of elementsOf(consumer).flatMap(referencesOf)) {
    keep(reference, consumer);
  }
}

/** For a resource that is about to get another logical ID, from which the names of its exports are made. */
export function keepExportsFrom(producer: CfnResource, stage: IConstruct): void {
  const others = elementsOf(stage).filter((element) => topStackOf(element) !== topStackOf(producer));
  for (const consumer of others) {
    for (const reference of referencesOf(consumer).filter(({ target }) => target === producer)) {
      keep(reference, consumer);
    }
  }
}

function keep(reference: Reference, consumer: IConstruct): void {
  const producer = CfnElement.isCfnElement(reference.target) ? topStackOf(reference.target) : undefined;
  if (producer === undefined || producer === topStackOf(consumer)) {
    return;
  }
  if (String(reference.typeHint) === "string-list") {
    producer.exportStringListValue(Token.asList(reference));
  } else {
    producer.exportValue(Token.asString(reference));
  }
}
