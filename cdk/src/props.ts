import type { Duration } from "aws-cdk-lib/core";
import type { AssetProps } from "aws-cdk-lib/aws-s3-assets";
import type { IConstruct } from "constructs";
import { fail } from "./checks";
import type { Cluster, List, PatchDocument } from "./shapes";

export type { Cluster };

type Named = { readonly clusterName: string } & Cluster;

export function nameOf(cluster: Cluster): string {
  return typeof cluster === "string" ? cluster : (cluster as Named).clusterName;
}

/** Other languages than TypeScript let any construct through. */
export function checkCluster(scope: IConstruct, cluster: Cluster): void {
  if (typeof nameOf(cluster) !== "string") {
    fail(scope, "cluster must be a name, or have a clusterName");
  }
}

/** What both types take. */
export interface CommonProps {
  /** A `ClusterAccess`, an `eks.ICluster` or the like, a name, or the ARN of a cluster in another region. */
  readonly cluster: Cluster;
  /**
   * The first segment of the types' registered names.
   * @default - the context value `cfn-eks:organisation`, or else the stack uses the `CfnEks` macro
   */
  readonly organisation?: string;
  /** A local file or folder, to be uploaded as an asset and used as the source. */
  readonly asset?: string | AssetProps;
  /**
   * Whether the stack lets the execution role read the bucket of its assets.
   * @default - the context value `cfn-eks:grantAssets`, or else true
   */
  readonly grantAssets?: boolean;
  /** @default "default" */
  readonly namespace?: string;
  /** @default true */
  readonly createNamespace?: boolean;
  /** A git branch, tag or commit ID, or the version of an S3 object. */
  readonly sourceRevision?: string;
  /** The file or folder inside an archive, a tree or an asset. */
  readonly path?: string;
  /** The digest that the download must have. */
  readonly sha256?: string;
  /** The name or ARN of a secret with the credentials for the source's host. */
  readonly credentialsSecret?: string;
  /** Values for `${Name}` placeholders. */
  readonly variables?: Readonly<Record<string, string>>;
  /** The same from Parameter Store and Secrets Manager, and machine images. */
  readonly lookups?: Readonly<Record<string, Lookup>>;
  /** What an unknown placeholder means. Setting it also applies the handler's rules to plain objects. */
  readonly substitution?: "Strict" | "DeclaredOnly";
  /** Changes to the rendered objects, in order. */
  readonly patches?: List<Patch>;
  /** Fields that are set when their object is created, and then left to others. */
  readonly ignoreFields?: List<IgnoredField>;
  /**
   * What to do with a field that its object's kind does not have.
   * @default "Fail"
   */
  readonly unknownFields?: "Fail" | "Drop";
  /**
   * Whether a workload restarts when what it uses of this construct's ConfigMaps and Secrets changes.
   * @default false
   */
  readonly restartOnChange?: boolean;
  /** Any text. Changing it fetches, looks up and renders again. */
  readonly refresh?: string;
  /** @default true */
  readonly wait?: boolean;
  readonly waitFor?: List<WaitFor>;
  readonly outputs?: List<Output>;
  /**
   * For a whole create or update, at most 12 hours.
   * @default Duration.minutes(15)
   */
  readonly timeout?: Duration;
  /**
   * How long a new pod may be unable to pull its image, to be configured or to stay up. At most 12 hours.
   * @default - until the timeout
   */
  readonly failFast?: Duration;
}

/** One of `parameter`, `secret` and `ami`. */
export interface Lookup {
  /** The name or ARN of a parameter in Systems Manager. */
  readonly parameter?: string;
  /** The name or ARN of a secret in Secrets Manager. */
  readonly secret?: string;
  readonly jsonKey?: string;
  /** @default "AWSCURRENT" */
  readonly versionStage?: string;
  readonly ami?: Ami;
}

/** A machine image, by the first that is given of `id`, `parameter`, `namePattern` and `family`. */
export interface Ami {
  readonly id?: string;
  readonly parameter?: string;
  /** A name with `*` and `?`. It needs `owner`. */
  readonly namePattern?: string;
  /** Twelve digits, or `amazon`. */
  readonly owner?: string;
  readonly family?:
    | `${"amazon-2023" | "amazon-2" | "bottlerocket"}${"" | "-gpu"}`
    | `ubuntu-${"22.04" | "24.04"}`
    | `windows-${2019 | 2022 | 2025}-${"core" | "full"}`;
  /** @default "x86_64" */
  readonly architecture?: "x86_64" | "arm64";
}

export interface Patch {
  /** A strategic merge patch or a JSON patch, as plain values or as YAML. */
  readonly patch: PatchDocument;
  /** @default - the object that the patch names */
  readonly target?: PatchTarget;
}

export interface IgnoredField {
  /** As `drift` prints it, such as `webhooks[*].failurePolicy`. */
  readonly path: string;
  /** @default - every object */
  readonly target?: PatchTarget;
}

/** Regular expressions for whole values, and selectors as kubectl takes them. */
export interface PatchTarget {
  readonly group?: string;
  readonly version?: string;
  readonly kind?: string;
  readonly name?: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly annotationSelector?: string;
}

export interface ObjectReference {
  /** As kubectl names it: `service/web`. */
  readonly object: string;
  /** @default - the resource's */
  readonly namespace?: string;
}

/** One of `condition` and `jsonPath`. */
export interface WaitFor extends ObjectReference {
  /** Such as `Ready` or `Degraded=False`. */
  readonly condition?: string;
  /** A field that must have a value, such as `{.status.phase}`. */
  readonly jsonPath?: string;
  /**
   * The value that `jsonPath` must have.
   * @jsii ignore
   */
  readonly equals?: string;
  /** The same as `equals`, a name that only TypeScript and JavaScript allow. */
  readonly equalTo?: string;
}

export interface Output extends ObjectReference {
  /** Such as `{.spec.clusterIP}`. */
  readonly jsonPath: string;
}
