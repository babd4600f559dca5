# Three Stacks of one Program. Their changes, the first deployment too, are held until a rollout promotes them.
apiVersion: pulumi.com/v1
kind: Program
metadata:
  name: shop
program:
  resources:
    shop:
      type: localcloud:index:Thing
      properties:
        name: shop-${pulumi.stack}
        value: v1
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: shop-canary
  labels: {app: shop, ring: canary}
spec:
  stack: canary
  programRef:
    name: shop
  rollout: {}
  destroyOnFinalize: true
  envRefs:
    PULUMI_CONFIG_PASSPHRASE:
      type: Literal
      literal: {value: ""}
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: shop-east
  labels: {app: shop, ring: production}
spec:
  stack: east
  programRef:
    name: shop
  rollout: {}
  destroyOnFinalize: true
  envRefs:
    PULUMI_CONFIG_PASSPHRASE:
      type: Literal
      literal: {value: ""}
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: shop-west
  labels: {app: shop, ring: production}
spec:
  stack: west
  programRef:
    name: shop
  rollout: {}
  destroyOnFinalize: true
  envRefs:
    PULUMI_CONFIG_PASSPHRASE:
      type: Literal
      literal: {value: ""}
