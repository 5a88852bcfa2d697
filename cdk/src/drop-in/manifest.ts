import { annotated, isMap, isSet, mapAt, type Conversion, type Convert, type JsonMap } from "./conversion";

const PRUNE_LABEL = "aws.cdk.eks/prune-";

/** `KubernetesManifest`, which is also behind `ServiceAccount`, `AwsAuth` and cdk8s charts. */
export const convertManifest: Convert = (given, conversion) => {
  const { Manifest, PruneLabel, Overwrite, SkipValidation, ...others } = given;
  const { text, adopts, waits, refuse } = conversion;
  const objects = lastOfEach(objectsIn(text.json(Manifest), conversion));
  if (objects.length === 0) {
    refuse("the manifest has no objects; to delete them all, remove the construct");
  }
  const job = objects.find((it) => it.kind === "Job" && "ttlSecondsAfterFinished" in mapAt(it, "spec"));
  if (job && adopts) {
    const name = String(mapAt(job, "metadata").name);
    refuse(`the Job ${name} is removed when it has run, so the migration would run it again; take it out`);
  }
  const annotations = {
    ...(isSet(Overwrite) && !adopts && { "cfn-eks/on-existing": "overwrite" }),
    ...(PruneLabel === undefined && { "cfn-eks/prune": "false" }),
  };
  return {
    Manifest: text.write(objects.map((object) => annotated(withoutPruneLabel(object), annotations))),
    OnExisting: adopts ? "Adopt" : undefined,
    UnknownFields: isSet(SkipValidation) ? "Drop" : undefined,
    Wait: waits,
    ...others,
  };
};

/** A YAML file that has been parsed into a manifest often brings empty documents and lists. */
function objectsIn(value: unknown, conversion: Conversion): JsonMap[] {
  if (value === null || (isMap(value) && Object.keys(value).length === 0)) {
    return [];
  }
  if (Array.isArray(value)) {
    return value.flatMap((item) => objectsIn(item, conversion));
  }
  if (!isMap(value) || typeof value.kind !== "string" || typeof value.apiVersion !== "string") {
    return conversion.refuse("each item of the manifest must be an object with an apiVersion and a kind");
  }
  if (value.kind.endsWith("List") && Array.isArray(value.items)) {
    return objectsIn(value.items, conversion);
  }
  if (typeof mapAt(value, "metadata").name !== "string") {
    conversion.refuse(`a ${value.kind} has no metadata.name, and one with a generated name could not be found again`);
  }
  return [value];
}

/** Of an object that is listed twice, `kubectl apply` leaves the last version. */
function lastOfEach(objects: JsonMap[]): JsonMap[] {
  const identity = (object: JsonMap) => {
    const { namespace, name } = mapAt(object, "metadata");
    const group = String(object.apiVersion).replace(/[^/]*$/, "");
    return JSON.stringify([group, object.kind, namespace ?? "default", name]);
  };
  return [...new Map(objects.map((object) => [identity(object), object])).values()];
}

/** Only the object's own label goes. One that has reached a pod template would restart the pods. */
function withoutPruneLabel(object: JsonMap): JsonMap {
  const metadata = mapAt(object, "metadata");
  const labels = Object.entries(mapAt(metadata, "labels")).filter(([key]) => !key.startsWith(PRUNE_LABEL));
  return { ...object, metadata: { ...metadata, labels: labels.length > 0 ? Object.fromEntries(labels) : undefined } };
}
