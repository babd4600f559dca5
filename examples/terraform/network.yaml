# Deploys the module in network/. `make dev` serves a copy of examples/ at this URL; elsewhere, put in your own.
# A plan that deletes or replaces waits for approval, and any other is applied.
apiVersion: infra.contrib.fluxcd.io/v1alpha2
kind: Terraform
metadata:
  name: network
spec:
  git:
    url: https://git.holdfast.test/examples
    branch: main
  path: terraform/network
  interval: 10m
  approvePlan: auto
  requireApproval: Destructive
  vars:
    - name: cidr
      value: 10.0.0.0/16
  writeOutputsToSecret:
    name: network-outputs
  destroyResourcesOnDeletion: true
