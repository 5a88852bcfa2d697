import { isSet, type Conversion, type Convert } from "./conversion";
import type { Properties } from "./internals";
import { MarkedText } from "./marked-text";

const EXACT_VERSION = /^v?\d+\.\d+\.\d+(?:[-+][\w.+-]*)?$/;
const SHORT_VERSION = /^v?\d+(?:\.\d+)?$/;

/** `HelmChart`, which is also behind `AlbController`. */
export const convertChart: Convert = (given, conversion) => {
  const { Release, Chart, ChartAssetURL, Repository, Version, Values, ...rest } = given;
  const { Wait, Atomic, Timeout, CreateNamespace, SkipCrds, ...others } = rest;
  const { text, adopts, waits } = conversion;
  return {
    Name: Release,
    ...(ChartAssetURL === undefined ? sourceOf({ Chart, Repository, Version }, conversion) : { Chart: ChartAssetURL }),
    Values: Values === undefined ? undefined : text.write(text.json(Values)),
    CreateNamespace: isSet(CreateNamespace),
    // Helm creates a chart's CRDs and never updates them, and it leaves out the fields that a kind does not have.
    Crds: isSet(SkipCrds) ? "Skip" : "Create",
    UnknownFields: "Drop",
    OnExisting: adopts ? "Adopt" : undefined,
    // `atomic` implies waiting. The rollback that it asks for is the stack's.
    Wait: waits || isSet(Wait) || isSet(Atomic),
    TimeoutSeconds: Timeout === undefined ? undefined : secondsOf(text.text(Timeout), text),
    ...others,
  };
};

function secondsOf(timeout: string, text: MarkedText): unknown {
  const seconds = timeout.replace(/s$/, "");
  return MarkedText.hasMarks(seconds) ? text.expression(seconds) : Number(seconds);
}

function sourceOf(given: Properties, { text, adopts, refuse }: Conversion): Properties {
  const [chart = "", repository, version] = [given.Chart, given.Repository, given.Version].map((property) =>
    property === undefined || property === "" ? undefined : text.text(property),
  );
  const location = repository ?? chart;
  const scheme = /^([a-z0-9+]+):\/\//.exec(location)?.[1];
  if (scheme === undefined && !MarkedText.hasMarks(location)) {
    refuse(`the chart's repository must be a URL, and "${location}" is none`);
  }
  if (scheme !== undefined && !["https", "oci", "s3"].includes(scheme)) {
    refuse(`charts come over https://, oci:// or s3://, and not from ${location}`);
  }
  // The URL of an archive names its version, and Helm ignores another.
  if (repository === undefined && scheme !== undefined && scheme !== "oci") {
    return { Chart: given.Chart };
  }
  const namesVersion = scheme === "oci" && /[:@][^/]*$/.test(location);
  if (adopts && !namesVersion && !EXACT_VERSION.test(version ?? "") && !MarkedText.hasMarks(version ?? "")) {
    refuse("set version to the one that `helm list` shows, or the migration would upgrade the release to the newest");
  }
  return {
    // An OCI repository is the chart's whole path, and CDK ignores `chart` then.
    ...(scheme === "oci" || repository === undefined
      ? { Chart: text.expression(location) }
      : { Chart: given.Chart, Repository: given.Repository }),
    // Helm reads 1.10 as a range, and the type takes it for a number that YAML has mangled.
    Version: version !== undefined && SHORT_VERSION.test(version) ? `${version}.x` : given.Version,
  };
}
