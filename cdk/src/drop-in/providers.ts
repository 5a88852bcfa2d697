import { CfnFunction, CfnLayerVersion } from "aws-cdk-lib/aws-lambda";
import { CfnResource, NestedStack, type CfnElement, type Stage } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { className, referencesOf, synthesizeOnlyIf } from "./internals";
import type { KubectlResource } from "./kubectl-resource";
import { elementsOf, optionsFor, topStackOf } from "./scopes";

export type Provider = IConstruct & { readonly serviceToken: string; readonly role?: IConstruct };

export function isProvider(construct: IConstruct): construct is Provider {
  return className(construct) === "KubectlProvider" && "serviceToken" in construct;
}

/** `users` are the custom resources that it serves today. */
export function isObsolete(provider: Provider, users: KubectlResource[]): boolean {
  const options = optionsFor(provider);
  // Another stack imports its token until that stack's own `adopt` step has been deployed.
  const adopting = users.filter((user) => user.options?.migration === "adopt");
  const isNeeded = users.some((user) => !user.isReplaced) || servesOtherStacks(provider, adopting);
  return options !== undefined && options.migration !== "retain" && !options.keepKubectlProvider && !isNeeded;
}

export function servesOtherStacks(provider: Provider, users: KubectlResource[]): boolean {
  return users.some((user) => topStackOf(user.resource) !== topStackOf(provider));
}

/** Takes providers out of a stage, with the layers that nothing else uses. */
export function removeProviders(stage: Stage, providers: Provider[], kubectlLayers: IConstruct[]): void {
  const roots = providers.flatMap(partsOf);
  const removed = new Set(roots.flatMap((root) => root.node.findAll()));
  const used = [...removed]
    .filter((it) => it instanceof CfnFunction)
    .flatMap(referencesOf)
    .map(({ target }) => target);
  const given = kubectlLayers.flatMap((layer) => layer.node.findAll());
  for (const resource of [...removed].filter((it) => CfnResource.isCfnResource(it))) {
    synthesizeOnlyIf(resource, () => false);
  }
  for (const { node } of roots) {
    node.scope?.node.tryRemoveChild(node.id);
  }
  for (const layer of new Set([...used, ...given].filter((it) => it instanceof CfnLayerVersion))) {
    if (!removed.has(layer)) {
      keepOnlyIfUsed(stage, layer);
    }
  }
  if (removed.size > 0) {
    stage.node.addValidation({ validate: () => usersOf(stage, removed).map(danglingReference) });
  }
}

function partsOf(provider: Provider): IConstruct[] {
  if (NestedStack.isNestedStack(provider)) {
    return [provider, provider.nestedStackResource?.node.scope].filter((part) => part !== undefined);
  }
  // A role that the user has given may have other work in the cluster.
  const hasOwnRole = provider.role?.node.scopes.includes(provider);
  const entry = hasOwnRole ? provider.node.scope?.node.tryFindChild("ClusterAdminRoleAccess") : undefined;
  return entry ? [provider, entry] : [provider];
}

function keepOnlyIfUsed(stage: Stage, layer: CfnLayerVersion): void {
  let isUsed: boolean | undefined;
  // CDK first asks when the aspects have run, and asks again during the search.
  synthesizeOnlyIf(layer, () => {
    if (isUsed === undefined) {
      isUsed = false;
      isUsed = usersOf(stage, new Set([layer])).length > 0;
    }
    return isUsed;
  });
}

function usersOf(stage: Stage, targets: Set<IConstruct>): CfnElement[] {
  return elementsOf(stage).filter((element) => referencesOf(element).some(({ target }) => targets.has(target)));
}

function danglingReference(user: CfnElement): string {
  return (
    `${user.node.path}: refers to CDK's kubectl provider, which cfn-eks removes. ` +
    "Drop the reference, or set keepKubectlProvider."
  );
}
