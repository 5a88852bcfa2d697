import { annotated, isMap, mapAt, type Conversion, type Convert, type JsonMap } from "./conversion";
import { kindNamed } from "./kinds";

/** Server-side apply merges these lists item by item, as a strategic patch does. The other two types replace them. */
const MERGED_LISTS = [
  "containers",
  "env",
  "finalizers",
  "hostAliases",
  "initContainers",
  "ports",
  "topologySpreadConstraints",
  "volumeMounts",
  "volumes",
  "webhooks",
];
/** It removes no more than their keys, one by one. */
const MERGED_MAPS = /^(affinity|annotations|data|labels|lifecycle|limits|requests|resources|securityContext|\w+Probe)$/;
/** It replaces these maps whole, unless it is told to merge them. */
const SELECTOR = /^selector$|Selector$/;
const WRITE_STRATEGIC = "write it as a strategic patch, which finds an item by its name";

/** `KubernetesPatch`, which is also behind Fargate's CoreDNS. */
export const convertPatch: Convert = (given, conversion) => {
  const { ResourceName, ResourceNamespace, ApplyPatchJson, RestorePatchJson, PatchType, ...others } = given;
  const { text, adopts, waits, refuse } = conversion;
  const target = text.text(ResourceName);
  const [type = "", name] = target.split("/");
  const kind = name === undefined ? undefined : kindNamed(type);
  if (kind === undefined) {
    return refuse(`the kind of "${target}" is not known here; write resourceName as Kind.version.group/name`);
  }
  const patch = text.json(ApplyPatchJson);
  const fields = fieldsOf(patch, PatchType, conversion);
  for (const [key, value] of entriesWithin(fields)) {
    if (value === null && (MERGED_MAPS.test(key) || MERGED_LISTS.includes(key))) {
      refuse(`this patch removes the whole of ${key}, and only single values and keys can be removed`);
    }
  }
  const restored = restoredFields(text.json(RestorePatchJson), PatchType, conversion);
  const stray = strayField(restored, fields);
  if (stray !== undefined) {
    refuse(`restorePatch sets ${stray}, and only the fields of applyPatch can be restored`);
  }
  // A failed adoption deletes this resource, and the patch must then stay in force.
  const restores = !adopts && Object.keys(restored).length > 0;
  const object = { ...kind, ...fields, metadata: { ...mapAt(fields, "metadata"), name } };
  const annotations = {
    ...(restores && { "cfn-eks/restore": JSON.stringify(restored) }),
    ...(mergesSelectors(patch, PatchType) && { "cfn-eks/merge-selectors": "true" }),
  };
  return {
    Manifest: text.write([annotated(object, annotations)]),
    Namespace: ResourceNamespace,
    CreateNamespace: false,
    OnExisting: "Patch",
    Wait: waits,
    ...others,
  };
};

/** The fields that a patch of any type sets, in the shape of their object. */
function fieldsOf(patch: unknown, type: unknown, conversion: Conversion): JsonMap {
  const fields = type === "json" ? fromOperations(patch, conversion) : patch;
  if (!isMap(fields)) {
    return conversion.refuse(`a ${String(type)} patch must be an object`);
  }
  for (const [key, value] of entriesWithin(fields)) {
    if (key.startsWith("$") && type === "strategic") {
      conversion.refuse(`the directive ${key} has no counterpart in server-side apply`);
    }
    if (type !== "strategic" && Array.isArray(value) && MERGED_LISTS.includes(key)) {
      conversion.refuse(`this patch replaces the whole list ${key}, which would be merged; ${WRITE_STRATEGIC}`);
    }
  }
  return fields;
}

/** Undoing a patch removes the items that it has added, so the directives that ask for that need no counterpart. */
function restoredFields(patch: unknown, type: unknown, conversion: Conversion): JsonMap {
  const isEmpty = typeof patch === "object" && Object.keys(patch ?? {}).length === 0;
  return isEmpty ? {} : type === "strategic" && isMap(patch) ? patch : fieldsOf(patch, type, conversion);
}

function fromOperations(operations: unknown, { refuse }: Conversion): JsonMap {
  const fields: JsonMap = {};
  for (const { op, path, value } of [operations].flat().map((operation) => (isMap(operation) ? operation : {}))) {
    if (typeof path !== "string" || (op !== "add" && op !== "replace" && op !== "remove")) {
      return refuse("a JSON patch may only add, replace and remove");
    }
    const keys = path.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = keys.pop() ?? "";
    if ([...keys, last].some((key) => /^(\d+|-)$/.test(key))) {
      refuse(`${path} names an item by its position; ${WRITE_STRATEGIC}`);
    }
    if (isMap(value) && !SELECTOR.test(last)) {
      refuse(`${path} replaces a whole map, which would be merged; write it as a strategic patch`);
    }
    const parent = keys.slice(1).reduce((map, key) => (map[key] = mapAt(map, key)), fields);
    parent[last] = op === "remove" ? null : value;
  }
  return fields;
}

function mergesSelectors(patch: unknown, type: unknown): boolean {
  const parentsOf = (path: unknown) => String(path).split("/").slice(0, -1);
  return entriesWithin(patch).some(([key, value]) =>
    type === "json"
      ? key === "path" && parentsOf(value).some((parent) => SELECTOR.test(parent))
      : SELECTOR.test(key) && isMap(value),
  );
}

function entriesWithin(value: unknown): [string, unknown][] {
  const entries = typeof value === "object" ? Object.entries<unknown>({ ...value }) : [];
  return entries.flatMap((entry) => [entry, ...entriesWithin(entry[1])]);
}

/** The path of a field that `restored` has and `applied` lacks. */
function strayField(restored: JsonMap, applied: JsonMap): string | undefined {
  for (const [key, value] of Object.entries(restored).filter(([key]) => !key.startsWith("$"))) {
    if (!Object.hasOwn(applied, key)) {
      return key;
    }
    const inner = applied[key];
    const stray = isMap(value) && isMap(inner) && !SELECTOR.test(key) ? strayField(value, inner) : undefined;
    if (stray !== undefined) {
      return `${key}.${stray}`;
    }
  }
  return undefined;
}
