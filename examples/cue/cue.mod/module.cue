module: "example.com/platform"
language: version: "v0.16.0"
