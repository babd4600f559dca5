# The roles for people. Bind them in a namespace with a RoleBinding. docs/security.md says what each allows, and why.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-viewer
rules:
  - {apiGroups: [pulumi.com], resources: [stacks, programs], verbs: [get, list, watch]}
  - {apiGroups: [infra.contrib.fluxcd.io], resources: [terraforms], verbs: [get, list, watch]}
  - {apiGroups: [cloudformation.contrib.fluxcd.io], resources: [cloudformationstacks], verbs: [get, list, watch]}
  - {apiGroups: [holdfast.dev], resources: [stackoperations, stackrollouts, rolloutstrategies, stageapprovals], verbs: [get, list, watch]}
  - {apiGroups: [holdfast.dev], resources: [stackqueries], verbs: [create, get, watch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-log-reader
rules:
  - {apiGroups: [holdfast.dev], resources: [runlogs], verbs: [get, list, watch]}
  - {apiGroups: [holdfast.dev], resources: [stackqueries], verbs: [create, get, watch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-editor
rules:
  - {apiGroups: [pulumi.com], resources: [stacks, programs], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - apiGroups: [infra.contrib.fluxcd.io]
    resources: [terraforms]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [cloudformation.contrib.fluxcd.io]
    resources: [cloudformationstacks]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [holdfast.dev]
    resources: [stackoperations, stackrollouts, rolloutstrategies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - {apiGroups: [holdfast.dev], resources: [stageapprovals, runlogs], verbs: [get, list, watch]}
  - {apiGroups: [holdfast.dev], resources: [stackqueries], verbs: [create, get, watch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
  # For plans. Whoever may write an object can have its run read any ConfigMap of the namespace anyway.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
