# Deploys template.yaml. `make dev` serves a copy of examples/ at this URL; elsewhere, put in your own.
# The Secret "aws" has AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; moto.yaml is one for an emulator.
apiVersion: cloudformation.contrib.fluxcd.io/v1alpha1
kind: CloudFormationStack
metadata:
  name: assets
spec:
  stackName: assets
  git:
    url: https://git.holdfast.test/examples
    branch: main
  templatePath: cloudformation/template.yaml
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
