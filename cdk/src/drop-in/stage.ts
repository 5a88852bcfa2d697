import { Aspects, type Stage } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { ClusterAccess } from "../cluster-access";
import { accessTo, allowAccessEntries } from "./access";
import { Clusters, type Cluster } from "./clusters";
import { demandReceipt, leaveReceipt, occupyLogicalId } from "./guards";
import { KubectlResource } from "./kubectl-resource";
import { isObsolete, isProvider, removeProviders, type Provider } from "./providers";
import { constructsOf, optionsFor } from "./scopes";

const converted = new WeakSet<IConstruct>();

/** For when a stage's synthesis begins, so that the app's aspects see what is added and not what is removed. */
export function convertStage(stage: Stage): void {
  convertPresent(stage);
  Aspects.of(stage).add({
    visit: (construct) => {
      const latecomer = unconverted(construct);
      if (latecomer) {
        convert(latecomer, new Surroundings(constructsOf(stage)));
      }
    },
  });
  // Older versions of CDK take the aspects through the tree only once.
  const missed = () => constructsOf(stage).flatMap((it) => unconverted(it) ?? []);
  stage.node.addValidation({
    validate: () => missed().map((it) => `${it.owner.node.path}: an aspect has added this too late for cfn-eks`),
  });
}

function convertPresent(stage: Stage): void {
  const constructs = constructsOf(stage);
  const resources = constructs.map((it) => KubectlResource.of(it)).filter((it) => it !== undefined);
  const providers = constructs.filter(isProvider);
  const surroundings = new Surroundings(constructs);
  for (const resource of resources) {
    convert(resource, surroundings);
  }
  const usersOf = ({ serviceToken }: Provider) => resources.filter((it) => it.serviceToken === serviceToken);
  const obsolete = providers.filter((provider) => isObsolete(provider, usersOf(provider)));
  // An imported cluster may have a layer and no provider.
  const layers = constructs.filter(optionsFor).map((it) => (it as Partial<Cluster>).kubectlLayer);
  removeProviders(
    stage,
    obsolete,
    layers.filter((layer) => layer !== undefined),
  );
}

function unconverted(construct: IConstruct): KubectlResource | undefined {
  const resource = converted.has(construct) ? undefined : KubectlResource.of(construct);
  return resource?.options && resource;
}

function convert(kubectl: KubectlResource, surroundings: Surroundings): void {
  const { options, resource } = kubectl;
  if (!options) {
    return;
  }
  converted.add(resource);
  // EKS cannot go back to the earlier mode, so a rollback over that change fails. It comes with the first step, in
  // which little else can fail.
  surroundings.clustersOf(kubectl).forEach(allowAccessEntries);
  if (options.migration === "retain") {
    kubectl.retain();
    leaveReceipt(kubectl);
    return;
  }
  if (options.migration === "adopt") {
    demandReceipt(kubectl);
  } else {
    occupyLogicalId(kubectl);
  }
  kubectl.replace(options);
  resource.node.addDependency(...surroundings.accessFor(kubectl, options.clusterAccess ?? true));
}

/** The clusters and providers of a stage. Each is looked for once, however many resources use it. */
class Surroundings {
  private readonly clusters: Clusters;
  private readonly providers: Provider[];
  private readonly found = new Map<string, Cluster[]>();
  private readonly accesses = new Map<string, ClusterAccess[]>();

  constructor(constructs: IConstruct[]) {
    this.clusters = new Clusters(constructs);
    this.providers = constructs.filter(isProvider);
  }

  clustersOf(kubectl: KubectlResource): Cluster[] {
    return once(this.found, kubectl, () => this.clusters.named(kubectl.resource, kubectl.clusterName));
  }

  accessFor(kubectl: KubectlResource, mayAdd: boolean): ClusterAccess[] {
    return once(this.accesses, kubectl, () => {
      const [first, ...others] = this.clustersOf(kubectl);
      const provider = this.providers.find((it) => it.serviceToken === kubectl.serviceToken);
      return first && mayAdd
        ? accessTo(first, others, provider)
        : ClusterAccess.for(kubectl.resource, kubectl.clusterName);
    });
  }
}

function once<Value>(known: Map<string, Value>, { resource, clusterName }: KubectlResource, find: () => Value): Value {
  const key = `${resource.stack.node.path} ${clusterName}`;
  const value = known.get(key) ?? find();
  known.set(key, value);
  return value;
}
