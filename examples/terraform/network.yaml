# Deploys the folder network/ of the Flux source "infra". With no approvePlan, each plan waits for approval.
apiVersion: infra.contrib.fluxcd.io/v1alpha2
kind: Terraform
metadata:
  name: network
spec:
  sourceRef:
    kind: GitRepository
    name: infra
  path: network
  interval: 10m
  vars:
    - name: cidr
      value: 10.0.0.0/16
  writeOutputsToSecret:
    name: network-outputs
  destroyResourcesOnDeletion: true
