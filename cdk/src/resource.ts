import { Aspects, CfnResource, ResolutionTypeHint, Resource, Token } from "aws-cdk-lib/core";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import type { Construct } from "constructs";
import { Checks, fail } from "./checks";
import { ClusterAccess } from "./cluster-access";
import { grantAssets } from "./grants";
import type { ILoadBalancerAddress } from "./load-balancer-alias";
import { checkCluster, nameOf, type CommonProps } from "./props";
import { Text } from "./text";
import { acknowledgeMacro, typeName } from "./type-name";

const MAX_TIMEOUT_SECONDS = 43200;

/** Checks the props of one type, and gives the properties that only it has. */
type OwnProperties = (scope: Construct, text: Text, assetUrl: string | undefined) => object;

/**
 * What `Manifest` and `HelmRelease` share. Its constructor takes a function, so other languages see only its members.
 * @jsii ignore
 */
export abstract class KubernetesResource extends Resource implements ILoadBalancerAddress {
  /** The parts of the identifier, joined by `|`. */
  readonly ref: string;
  readonly revision: string;
  /** The address of the first Service, Ingress or Gateway that has one. */
  readonly loadBalancerHostname: string;
  /** The hosted zone of that address, for an alias record. Empty if it is unknown. */
  readonly loadBalancerHostedZoneId: string;
  /** The value of the first of `outputs`. */
  readonly output: string;
  /** The values of all `outputs`, for `Fn.select`. */
  readonly outputValues: string[];
  readonly drift: string[];
  protected readonly resource: CfnResource;

  protected constructor(scope: Construct, id: string, type: string, props: CommonProps, own: OwnProperties) {
    super(scope, id);
    this.check(props);
    const text = new Text(this, props);
    const source = typeof props.asset === "string" ? { path: props.asset } : props.asset;
    const asset = source && new Asset(this, "Asset", source);
    const properties = {
      ClusterName: nameOf(props.cluster),
      ...own(this, text, asset?.s3ObjectUrl),
      Namespace: props.namespace,
      CreateNamespace: props.createNamespace,
      SourceRevision: props.sourceRevision,
      Path: props.path,
      Sha256: props.sha256,
      CredentialsSecret: props.credentialsSecret,
      Lookups: props.lookups && mapValues(props.lookups, capitalised),
      Patches: props.patches?.map(({ patch, target }, index) =>
        capitalised({ patch: text.of(patch, `patches[${index}].patch`), target }),
      ),
      IgnoreFields: props.ignoreFields?.map(capitalised),
      UnknownFields: props.unknownFields,
      RestartOnChange: props.restartOnChange,
      Refresh: props.refresh,
      Wait: props.wait,
      WaitFor: props.waitFor?.map(({ equalTo, ...item }) => capitalised({ ...item, equals: item.equals ?? equalTo })),
      Outputs: props.outputs?.map(capitalised),
      TimeoutSeconds: props.timeout?.toSeconds(),
      FailFastSeconds: props.failFast?.toSeconds(),
    };
    const hasTokens = Object.keys(text.variables).length > 0;
    // Variables that only carry tokens must not make errors of the `${…}` in someone's shell script.
    const lenient = hasTokens && !props.variables && !props.lookups ? "DeclaredOnly" : undefined;
    this.resource = new CfnResource(this, "Resource", {
      type: typeName(this, type, props.organisation),
      properties: {
        ...properties,
        Variables: hasTokens ? { ...props.variables, ...text.variables } : props.variables,
        Substitution: props.substitution ?? lenient,
      },
    });

    acknowledgeMacro(this.resource);
    // Context from the command line is text.
    if (asset && String(props.grantAssets ?? this.node.tryGetContext("cfn-eks:grantAssets")) !== "false") {
      this.resource.node.addDependency(grantAssets(this, asset.bucket.bucketArn));
    }
    // In an aspect, because the access may be defined later.
    Aspects.of(this.resource).add({
      visit: ({ node }) => {
        node.addDependency(...ClusterAccess.for(this, props.cluster));
      },
    });

    this.ref = this.resource.ref;
    this.revision = this.attribute("Revision");
    this.loadBalancerHostname = this.attribute("LoadBalancerHostname");
    this.loadBalancerHostedZoneId = this.attribute("LoadBalancerHostedZoneId");
    this.output = this.attribute("Output");
    this.outputValues = Token.asList(this.resource.getAtt("OutputValues", ResolutionTypeHint.STRING_LIST));
    this.drift = Token.asList(this.resource.getAtt("Drift", ResolutionTypeHint.STRING_LIST));
  }

  protected attribute(name: string): string {
    return Token.asString(this.resource.getAtt(name));
  }

  private check(props: CommonProps): void {
    checkCluster(this, props.cluster);
    for (const [name, lookup] of Object.entries(props.lookups ?? {})) {
      new Checks(this, lookup, `lookups.${name}`)
        .oneOf("parameter", "secret", "ami")
        .need(["jsonKey", "versionStage"], "secret");
      if (lookup.ami) {
        new Checks(this, lookup.ami, `lookups.${name}.ami`)
          .anyOf("id", "parameter", "namePattern", "family")
          .need(["namePattern"], "owner");
      }
      if (props.variables && Object.hasOwn(props.variables, name)) {
        fail(this, `${name} is in both variables and lookups`);
      }
    }
    props.waitFor?.forEach((item, index) => {
      new Checks(this, item, `waitFor[${index}]`)
        .oneOf("condition", "jsonPath")
        .atMostOneOf("equals", "equalTo")
        .need(["equals", "equalTo"], "jsonPath");
    });
    const seconds = props.timeout?.toSeconds();
    if (seconds !== undefined && !Token.isUnresolved(seconds) && (seconds < 1 || seconds > MAX_TIMEOUT_SECONDS)) {
      fail(this, "timeout must be from 1 second to 12 hours");
    }
    const patience = props.failFast?.toSeconds() ?? 0;
    if (!Token.isUnresolved(patience) && patience > MAX_TIMEOUT_SECONDS) {
      fail(this, "failFast must be at most 12 hours");
    }
  }
}

function mapValues<Value>(record: Readonly<Record<string, Value>>, map: (value: Value) => object): object {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
}

/** Nested props differ from their properties only in the first letter. */
function capitalised(props: object): object {
  return Object.fromEntries(
    Object.entries(props).map(([name, value]: [string, unknown]) => [
      name.charAt(0).toUpperCase() + name.slice(1),
      typeof value === "object" && value !== null ? capitalised(value) : value,
    ]),
  );
}
