// CDK has no extension point for its kubectl provider, and an aspect does not reach into stages. So three of its
// functions are wrapped. Outside the scopes of `CfnEks.enable` they do what they did.

import * as cdk from "aws-cdk-lib";
import { Role, type IRole } from "aws-cdk-lib/aws-iam";
import { Fn, Stack, Stage, type StageSynthesisOptions } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { constructsOf, optionsFor } from "./scopes";
import { convertStage } from "./stage";

/** What the constructs of both modules read from a provider. */
interface Provider {
  readonly serviceToken: string;
  readonly roleArn?: string;
  readonly role?: IRole;
  readonly handlerRole?: IRole;
}

interface Cluster {
  readonly kubectlProvider?: unknown;
  readonly kubectlRole?: unknown;
}

type FindProvider = (scope: IConstruct, cluster: Cluster) => Provider | undefined;
type Modules = Partial<Record<string, { KubectlProvider: Record<string, FindProvider> }>>;

const STAND_IN_ID = "CfnEksRole";
let areInstalled = false;

export function installHooks(): void {
  if (areInstalled) {
    return;
  }
  areInstalled = true;
  // `aws-eks` makes a provider for an imported cluster, and throws if that has no role.
  wrapProvider("aws_eks", "getOrCreate", (cluster) => Boolean(cluster.kubectlProvider ?? cluster.kubectlRole));
  wrapProvider("aws_eks_v2", "getKubectlProvider", () => true);
  wrapSynthesis();
}

function wrapProvider(module: string, method: string, canAsk: (cluster: Cluster) => boolean): void {
  // Older versions have no `aws-eks-v2`.
  const providers = (cdk as unknown as Modules)[module]?.KubectlProvider;
  const original = providers?.[method]?.bind(providers);
  if (!providers || !original) {
    return;
  }
  providers[method] = (scope, cluster) => {
    const options = optionsFor(scope);
    if (!options || options.migration === "retain") {
      return original(scope, cluster);
    }
    // Asking also makes the construct wait for its cluster's Fargate profiles.
    const real = canAsk(cluster) ? original(scope, cluster) : undefined;
    const role = roleThatTakesNoGrants(Stack.of(scope));
    return { serviceToken: real?.serviceToken ?? "none", roleArn: real?.roleArn, role, handlerRole: role };
  };
}

function roleThatTakesNoGrants(stack: Stack): IRole {
  const known = stack.node.tryFindChild(STAND_IN_ID) as IRole | undefined;
  return known ?? Role.fromRoleArn(stack, STAND_IN_ID, Fn.importValue("cfn-eks-ExecutionRoleArn"), { mutable: false });
}

function wrapSynthesis(): void {
  const converted = new WeakSet<Stage>();
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is called with its stage.
  const original = Stage.prototype.synth;
  Stage.prototype.synth = function (this: Stage, options?: StageSynthesisOptions) {
    if (!converted.has(this) && constructsOf(this).some(optionsFor)) {
      converted.add(this);
      convertStage(this);
    }
    return original.call(this, options);
  };
}
