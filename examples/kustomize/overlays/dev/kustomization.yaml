resources:
  - ../../base
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - logLevel=debug
