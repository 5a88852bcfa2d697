/** Preloaded, it makes every module use the oldest versions of our peers. */
import Module from "node:module";

const PEER = /^(aws-cdk-lib|constructs)(?=\/|$)/;

// Node 20 has no public hook for require.
const loader = Module as unknown as { _resolveFilename: (request: string, ...rest: unknown[]) => string };
const resolve = loader._resolveFilename.bind(Module);
loader._resolveFilename = (request, ...rest) => resolve(request.replace(PEER, "$1-oldest"), ...rest);
