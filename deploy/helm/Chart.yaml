apiVersion: v2
name: holdfast
description: Runs infrastructure stacks from Kubernetes objects, as durable Temporal workflows.
type: application
version: 0.2.0-dev
appVersion: 0.2.0-dev
kubeVersion: ">=1.30.0-0"
