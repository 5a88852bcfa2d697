import type { Convert } from "./conversion";

/** `KubernetesObjectValue`, which is also behind the addresses of load balancers. */
export const convertObjectValue: Convert = (given, { text, refuse }) => {
  const { ObjectType, ObjectName, ObjectNamespace, JsonPath, ...others } = given;
  const type = text.text(ObjectType);
  if (/^secrets?(\.v1\.?)?$/i.test(type)) {
    refuse("a Secret cannot be read, because its value would show in the stack");
  }
  const output = {
    Object: text.expression(`${type}/${text.text(ObjectName)}`),
    JsonPath: text.expression(`{${text.text(JsonPath)}}`),
  };
  return { Namespace: ObjectNamespace, CreateNamespace: false, Outputs: [output], ...others };
};
