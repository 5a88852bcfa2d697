resources:
  - ../../base
replicas:
  - name: web
    count: ${Replicas}
patches:
  - patch: |
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer}
