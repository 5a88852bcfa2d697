#!/bin/sh
# Takes shop.yml through its life. It needs a sandbox, so run it with `make demo`.
set -eu

step() { printf '\n== %s\n' "$1"; }

deploy() {
  cfn-eks deploy "$(dirname "$0")/shop.yml" \
    -v Orders.QueueUrl=https://sqs.example/orders -p 'DatabasePassword=correct "horse": #battery' "$@"
}

step "Create the shop"
deploy
kubectl get --namespace shop deployments,services,secrets,discounts

step "Update it: a new image, and the discount is pruned"
deploy -p Image=example.com/shop:1.1 -p Sale=closed
kubectl get --namespace shop deployments,discounts --output wide

step "Update it to an image that does not exist: it fails, says why, and rolls back"
if deploy -p Image=example.com/shop:missing -p Sale=closed -p TimeoutSeconds=5; then
  echo "The broken image was reported as a success." >&2
  exit 1
fi
kubectl get --namespace shop deployments --output wide

step "Delete it"
cfn-eks delete
kubectl get namespaces
