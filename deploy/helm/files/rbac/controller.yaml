---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-controller
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cloudformation.contrib.fluxcd.io
  resources:
  - cloudformationstacks
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - cloudformation.contrib.fluxcd.io
  resources:
  - cloudformationstacks/status
  verbs:
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
- apiGroups:
  - holdfast.dev
  resources:
  - rolloutstrategies
  - stackoperations
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - holdfast.dev
  resources:
  - rolloutstrategies/status
  verbs:
  - patch
- apiGroups:
  - holdfast.dev
  resources:
  - runlogs
  - stageapprovals
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - holdfast.dev
  resources:
  - stackoperations/status
  - stackqueries/status
  verbs:
  - update
- apiGroups:
  - holdfast.dev
  resources:
  - stackqueries
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - holdfast.dev
  resources:
  - stackrollouts
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - holdfast.dev
  resources:
  - stackrollouts/status
  verbs:
  - patch
  - update
- apiGroups:
  - infra.contrib.fluxcd.io
  resources:
  - terraforms
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - infra.contrib.fluxcd.io
  resources:
  - terraforms/status
  verbs:
  - update
- apiGroups:
  - pulumi.com
  resources:
  - programs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - pulumi.com
  resources:
  - programs/status
  - stacks/status
  verbs:
  - update
- apiGroups:
  - pulumi.com
  resources:
  - stacks
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - source.toolkit.fluxcd.io
  resources:
  - '*'
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - source.toolkit.fluxcd.io
  resources:
  - buckets
  - gitrepositories
  - helmcharts
  - ocirepositories
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: holdfast-controller
  namespace: holdfast-system
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
- apiGroups:
  - holdfast.dev
  resources:
  - orphanrecords
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - holdfast.dev
  resources:
  - orphanrecords/status
  verbs:
  - update
