resources:
  - web.yaml
configMapGenerator:
  - name: settings
    literals:
      - cluster=${EKS::ClusterName}
# Its name has a hash of the password, so a new password restarts the pods.
secretGenerator:
  - name: database
    literals:
      - password=${DatabasePassword}
