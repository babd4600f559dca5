apiVersion: pulumi.com/v1
kind: Stack
metadata: {name: site}
spec:
  stack: dev
  programRef: {name: site}
  requireApproval: Always
  destroyOnFinalize: true
  envRefs:
    PULUMI_CONFIG_PASSPHRASE: {type: Literal, literal: {value: ""}}
