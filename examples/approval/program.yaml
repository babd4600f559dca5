# The program of stack.yaml. Its resource lives in the local cloud that `make dev` runs.
apiVersion: pulumi.com/v1
kind: Program
metadata:
  name: site
program:
  resources:
    bucket:
      type: localcloud:index:Thing
      properties:
        name: site-bucket
