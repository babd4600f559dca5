# Credentials for the AWS emulator that `moto_server --port 5055` runs on this machine.
apiVersion: v1
kind: Secret
metadata:
  name: aws
stringData:
  AWS_ACCESS_KEY_ID: dummy
  AWS_SECRET_ACCESS_KEY: dummy
  AWS_ENDPOINT_URL: http://127.0.0.1:5055
  AWS_EC2_METADATA_DISABLED: "true"
