import type { Construct } from "constructs";
import { Checks } from "./checks";
import type { CommonProps } from "./props";
import { KubernetesResource } from "./resource";
import type { List } from "./shapes";

/** One of `chart` and `asset`. */
export interface HelmReleaseProps extends CommonProps {
  /** The release's name. */
  readonly name: string;
  /** A name in `repository`, or the URL of an archive or a tree. */
  readonly chart?: string;
  /** The `https://` or `s3://` URL of a chart repository, or the `oci://` path above the chart. */
  readonly repository?: string;
  /**
   * A version, or a range such as `~1.8`.
   * @default - the newest stable one
   */
  readonly version?: string;
  /** A plain object or YAML text, which may hold tokens. It overrides `valuesUrls`. */
  readonly values?: object | string;
  /** Values files. Later ones override earlier ones. */
  readonly valuesUrls?: List<string>;
  /**
   * What to do with the chart's `crds` folder.
   * @default "Update"
   */
  readonly crds?: "Update" | "Create" | "Skip";
  /** @default false */
  readonly skipHooks?: boolean;
  /**
   * Whether to run the chart's test hooks after each install and upgrade.
   * @default false
   */
  readonly runTests?: boolean;
  /**
   * How many revisions Helm's history keeps; 0 is no limit.
   * @default 10
   */
  readonly maxHistory?: number;
  /**
   * What to do with a release of this name, or an object, that someone else has made.
   * @default "Fail"
   */
  readonly onExisting?: "Fail" | "Adopt";
}

/** A chart as a Helm release. */
export class HelmRelease extends KubernetesResource {
  readonly chartVersion = this.attribute("ChartVersion");
  readonly appVersion = this.attribute("AppVersion");

  constructor(scope: Construct, id: string, props: HelmReleaseProps) {
    super(scope, id, "HelmRelease", props, (self, text, assetUrl) => {
      new Checks(self, props)
        .oneOf("chart", "asset")
        .need(["repository", "version", "sourceRevision", "sha256"], "chart");
      return {
        Name: props.name,
        Chart: props.chart ?? assetUrl,
        Repository: props.repository,
        Version: props.version,
        Values: props.values === undefined ? undefined : text.of(props.values, "values"),
        ValuesUrls: props.valuesUrls,
        Crds: props.crds,
        SkipHooks: props.skipHooks,
        RunTests: props.runTests,
        MaxHistory: props.maxHistory,
        OnExisting: props.onExisting,
      };
    });
  }
}
