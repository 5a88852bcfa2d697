import type { Properties } from "./internals";
import type { MarkedText } from "./marked-text";

/** What the conversion of one resource's properties works with. */
export interface Conversion {
  readonly text: MarkedText;
  /** The objects exist, and CDK's handler has made them. */
  readonly adopts: boolean;
  readonly waits: boolean;
  /** Fails the synthesis, with the construct's path. */
  readonly refuse: (why: string) => never;
}

export type Convert = (given: Properties, conversion: Conversion) => Properties;

export type JsonMap = Record<string, unknown>;

export function isMap(value: unknown): value is JsonMap {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The map under a key, or an empty one. */
export function mapAt(parent: JsonMap, key: string): JsonMap {
  const value = parent[key];
  return isMap(value) ? value : {};
}

export function annotated(object: JsonMap, annotations: Record<string, string>): JsonMap {
  const metadata = mapAt(object, "metadata");
  return Object.keys(annotations).length === 0
    ? object
    : { ...object, metadata: { ...metadata, annotations: { ...annotations, ...mapAt(metadata, "annotations") } } };
}

/** An override may give a flag as text. */
export function isSet(flag: unknown): boolean {
  return flag === true || flag === "true";
}
