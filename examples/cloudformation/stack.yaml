# Deploys template.yaml of the Flux source "infra". The Secret "aws" has AWS_ACCESS_KEY_ID
# and AWS_SECRET_ACCESS_KEY, and for an emulator AWS_ENDPOINT_URL too.
apiVersion: cloudformation.contrib.fluxcd.io/v1alpha1
kind: CloudFormationStack
metadata:
  name: assets
spec:
  stackName: assets
  sourceRef:
    kind: GitRepository
    name: infra
  interval: 1h
  retryInterval: 1m
  region: us-east-1
  credentialsSecretRef:
    name: aws
  stackParameters:
    - key: BucketName
      value: example-assets
  requireApproval: Destructive
  destroyStackOnDeletion: true
