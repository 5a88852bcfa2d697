// All that the drop-in uses of CDK's private parts. The tests run it on the oldest and the newest version.

import type { ISubnet } from "aws-cdk-lib/aws-ec2";
import {
  CfnElement,
  CfnResource,
  DefaultTokenResolver,
  Lazy,
  Reference,
  StringConcat,
  Tokenization,
  type IPostProcessor,
  type IResolvable,
  type IResolveContext,
} from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";

export type Properties = Record<string, unknown>;

/** A resource as it stands in a template. */
export interface Definition {
  readonly Type: string;
  readonly Properties: Properties;
  readonly [attribute: string]: unknown;
}

interface PrivateResource {
  _cfnProperties: Properties;
  _logicalIdOverride?: string;
  _toCloudFormation(): { Resources?: Record<string, unknown> };
  shouldSynthesize(): boolean;
}

interface PrivateCluster {
  physicalName: string;
  endpointAccess: { _config: { publicAccess: boolean; publicCidrs?: string[] } };
  selectPrivateSubnets(): ISubnet[];
}

const LONGEST_LOGICAL_ID = 255;

const privateParts = (element: CfnElement) => element as unknown as PrivateResource;

/** As they were given, with their tokens and without overrides. */
export function givenProperties(resource: CfnResource): Properties {
  return privateParts(resource)._cfnProperties;
}

/** Changes what the template gets for a resource, once its tokens, overrides and aspects have had their say. */
export function rewrite(resource: CfnResource, change: (definition: Definition) => Definition): void {
  const parts = privateParts(resource);
  const original = parts._toCloudFormation.bind(parts);
  const changed = (definition: unknown) =>
    Lazy.uncachedAny({
      produce: (context) => {
        const resolved = context.resolve(definition) as Definition;
        // That pass only collects references, and garbles the text around them.
        return context.preparing ? resolved : change(resolved);
      },
    });
  parts._toCloudFormation = () => ({
    Resources: Object.fromEntries(Object.entries(original().Resources ?? {}).map(([id, it]) => [id, changed(it)])),
  });
}

/** Unlike `overrideLogicalId`, this also works on a resource that has been exported. */
export function extendLogicalId(resource: CfnResource, suffix: string): void {
  const logicalId = `${resource.stack.resolve(resource.logicalId) as string}${suffix}`;
  privateParts(resource)._logicalIdOverride = logicalId.slice(-LONGEST_LOGICAL_ID);
}

/** A resource has one reference for each attribute, so this reaches the tokens that have been handed out. */
export function renameAttribute(resource: CfnResource, from: string, to: string): void {
  (resource.getAtt(from) as unknown as { value: unknown }).value = { "Fn::GetAtt": [resource.logicalId, to] };
}

/** A resource that is left out is also left out of every `DependsOn`. */
export function synthesizeOnlyIf(resource: CfnResource, isWanted: () => boolean): void {
  privateParts(resource).shouldSynthesize = isWanted;
}

export function referencesOf(element: CfnElement): Reference[] {
  const references: Reference[] = [];
  const resolver = new (class extends DefaultTokenResolver {
    override resolveToken(token: IResolvable, context: IResolveContext, postProcessor: IPostProcessor): unknown {
      if (Reference.isReference(token)) {
        references.push(token);
      }
      // A lazy value keeps its first result, and aspects may still change what it is made of.
      const lazy = token as { _cached?: unknown };
      const isSettled = lazy._cached !== undefined;
      try {
        return super.resolveToken(token, context, postProcessor);
      } finally {
        if (!isSettled && lazy._cached !== undefined) {
          lazy._cached = undefined;
        }
      }
    }
  })(new StringConcat());
  try {
    Tokenization.resolve(privateParts(element)._toCloudFormation(), { scope: element, resolver, preparing: true });
  } catch {
    // CDK's checks of properties trip over this pass's garbled text. A real mistake fails the synthesis itself.
  }
  return references;
}

/** The class's name in aws-cdk-lib, or that of the nearest class that it extends. */
export function className(construct: IConstruct): string | undefined {
  const runtimeType = Reflect.get(construct.constructor, Symbol.for("jsii.rtti")) as { fqn: string } | undefined;
  return runtimeType?.fqn.split(".").at(-1);
}

/** The `clusterName` that a created cluster was given, or else a token. */
export function givenNameOf(cluster: IConstruct): string {
  return (cluster as unknown as PrivateCluster).physicalName;
}

/** The private subnets of a created cluster, if its endpoint is not open to everyone. */
export function subnetsBehindEndpoint(cluster: IConstruct): ISubnet[] | undefined {
  const parts = cluster as unknown as PrivateCluster;
  const { publicAccess, publicCidrs = [] } = parts.endpointAccess._config;
  const isOpen = publicAccess && (publicCidrs.length === 0 || publicCidrs.includes("0.0.0.0/0"));
  // A function has at most 16.
  return isOpen ? undefined : parts.selectPrivateSubnets().slice(0, 16);
}
