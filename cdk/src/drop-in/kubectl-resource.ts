import { Aws, CfnResource, Fn } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import type { CfnEksOptions } from "../cfn-eks";
import { fail } from "../checks";
import { grantAssets, grantRepository } from "../grants";
import { acknowledgeMacro, typeName } from "../type-name";
import { convertChart } from "./chart";
import { isSet, type Convert } from "./conversion";
import { keepExportOf, keepExportsFrom } from "./exports";
import { extendLogicalId, givenProperties, renameAttribute, rewrite, type Properties } from "./internals";
import { convertManifest } from "./manifest";
import { MarkedText } from "./marked-text";
import { convertObjectValue } from "./object-value";
import { convertPatch } from "./patch";
import { optionsFor } from "./scopes";

const CONVERSIONS: Partial<Record<string, Convert>> = {
  "Custom::AWSCDK-EKS-HelmChart": convertChart,
  "Custom::AWSCDK-EKS-KubernetesObjectValue": convertObjectValue,
  "Custom::AWSCDK-EKS-KubernetesPatch": convertPatch,
  "Custom::AWSCDK-EKS-KubernetesResource": convertManifest,
};
/** One label of a host name. A token has dots of its own. */
const LABEL = String.raw`(?:\$\{Token\[[^\]]+\]\}|[^./$])+`;
const ECR_CHART = new RegExp(String.raw`^oci://(${LABEL})\.dkr\.ecr\.(${LABEL})\.[^/]+/([^:@]+)`);

/** One of the custom resources that CDK's kubectl function serves. */
export class KubectlResource {
  static of(construct: IConstruct): KubectlResource | undefined {
    if (!(construct instanceof CfnResource)) {
      return undefined;
    }
    const convert = CONVERSIONS[construct.cfnResourceType];
    return convert && new KubectlResource(construct, convert);
  }

  /** Undefined where the drop-in is not enabled. */
  readonly options?: CfnEksOptions;
  /** The construct that the user knows, such as a `HelmChart`. */
  readonly owner: IConstruct;
  readonly clusterName: string;
  readonly serviceToken: unknown;
  private readonly given: Properties;

  private constructor(
    readonly resource: CfnResource,
    private readonly convert: Convert,
  ) {
    this.options = optionsFor(resource);
    const { scopes, path } = resource.node;
    this.owner = (path.endsWith("/Resource/Default") ? scopes.at(-3) : undefined) ?? resource;
    this.given = { ...givenProperties(resource) };
    this.clusterName = String(this.given.ClusterName);
    this.serviceToken = this.given.ServiceToken;
  }

  /** Whether the template will have one of our types in its place. */
  get isReplaced(): boolean {
    return this.options !== undefined && this.options.migration !== "retain";
  }

  /** Whether its replacement would succeed on the objects that CDK's handler has made, without being told to adopt. */
  get takesWhatExists(): boolean {
    return this.convert === convertPatch || isSet(this.given.Overwrite);
  }

  /** Keeps the objects when the next step removes this resource. */
  retain(): void {
    rewrite(this.resource, (definition) => {
      // What the next step cannot carry over is best known before the first.
      this.converted(definition.Properties, true);
      return { ...definition, DeletionPolicy: "Retain", UpdateReplacePolicy: "Retain" };
    });
  }

  /** What other stacks have imported for this resource, or from it. */
  keepExports(stage: IConstruct): void {
    keepExportOf(this.given.ServiceToken, this.resource);
    keepExportOf(this.given.RoleArn, this.resource);
    if (this.convert === convertObjectValue) {
      keepExportsFrom(this.resource, stage);
    }
  }

  /** `name` is another token for the same text. */
  takeClusterName(name: string): void {
    givenProperties(this.resource).ClusterName = name;
  }

  /** Makes this very construct one of our types, so that its dependencies, condition and policies stay as they are. */
  replace(options: CfnEksOptions): void {
    const { resource } = this;
    const adopts = options.migration === "adopt";
    const properties = givenProperties(resource);
    delete properties.ServiceToken;
    delete properties.RoleArn;

    // A logical ID cannot change its type.
    const isChart = this.convert === convertChart;
    extendLogicalId(resource, isChart ? "Release" : "Manifest");
    renameAttribute(resource, "Value", "Output");
    const Type = typeName(resource, isChart ? "HelmRelease" : "Manifest", options.organisation);
    acknowledgeMacro(resource, Type);
    rewrite(resource, (definition) => ({
      ...definition,
      Type,
      Properties: this.converted(definition.Properties, adopts),
    }));
    // Context from the command line is text.
    if (String(options.grantAssets ?? resource.node.tryGetContext("cfn-eks:grantAssets")) !== "false") {
      resource.node.addDependency(...this.grants());
    }
  }

  private converted(resolved: Properties, adopts: boolean): Properties {
    const given = Object.entries(resolved).filter(([name]) => !/^(ServiceToken|ServiceTimeout|RoleArn)$/.test(name));
    const text = new MarkedText();
    const refuse = (why: string) => fail(this.owner, `cfn-eks cannot carry this over: ${why}`);
    const conversion = { text, adopts, waits: this.options?.wait ?? false, refuse };
    const { ClusterName, ...properties } = this.convert(Object.fromEntries(given), conversion);
    const { Variables, Substitution } = text.substitution();
    // An override may have added variables of the user's own.
    const all = Variables && { ...(properties.Variables as object | undefined), ...Variables };
    return { ClusterName, Substitution, ...properties, ...(all && { Variables: all }) };
  }

  /** CDK's function could read the stack's assets and every chart in ECR. */
  private grants(): IConstruct[] {
    const { ChartAssetURL: asset, Repository: repository, Chart: chart } = this.given;
    if (typeof asset === "string") {
      return [grantAssets(this.resource, `arn:${Aws.PARTITION}:s3:::${Fn.select(2, Fn.split("/", asset))}`)];
    }
    const [, account, region, name] = ECR_CHART.exec(String(repository ?? chart)) ?? [];
    return account && region && name
      ? [grantRepository(this.resource, `arn:${Aws.PARTITION}:ecr:${region}:${account}:repository/${name}`)]
      : [];
  }
}
