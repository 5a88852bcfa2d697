// What holds for every service. A folder below adds to it: the service, its environment, its cluster.
package platform

import "example.com/platform/lib"

stack: lib.Stack

version: *"1.0" | string @tag(Version)
