# Deploys the TypeScript project in project/ from a repository. Put in your own URL.
# The worker needs Node and Pulumi's Node language host, which its default image has.
apiVersion: v1
kind: Secret
metadata:
  name: typescript
stringData:
  passphrase: your-passphrase
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: typescript
spec:
  stack: dev
  projectRepo: https://git.example.com/infra.git
  branch: main
  repoDir: site
  config:
    greeting: Welcome
  envRefs:
    PULUMI_CONFIG_PASSPHRASE:
      type: Secret
      secret: {name: typescript, key: passphrase}
  destroyOnFinalize: true
