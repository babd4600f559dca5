package main

// These markers generate the controller's roles.

// The objects that the controller serves. It patches one to set its finalizer, and to ask a
// stale prerequisite for a run.
// +kubebuilder:rbac:groups=pulumi.com,resources=stacks,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=pulumi.com,resources=programs,verbs=get;list;watch
// +kubebuilder:rbac:groups=pulumi.com,resources=stacks/status;programs/status,verbs=update
// +kubebuilder:rbac:groups=infra.contrib.fluxcd.io,resources=terraforms,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infra.contrib.fluxcd.io,resources=terraforms/status,verbs=update
// +kubebuilder:rbac:groups=cloudformation.contrib.fluxcd.io,resources=cloudformationstacks,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=cloudformation.contrib.fluxcd.io,resources=cloudformationstacks/status,verbs=update
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

// Rollouts, and the approvals that they ask for. An automatic strategy creates and prunes its rollouts, and has an
// annotation of the changes that it must not start again.
// +kubebuilder:rbac:groups=holdfast.dev,resources=stackrollouts,verbs=get;list;watch;patch;create;delete
// +kubebuilder:rbac:groups=holdfast.dev,resources=stackrollouts/status,verbs=update;patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=rolloutstrategies,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=rolloutstrategies/status,verbs=patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=stageapprovals,verbs=get;list;watch;create;delete

// StackOperations. The controller patches one to annotate it with its binding.
// +kubebuilder:rbac:groups=holdfast.dev,resources=stackoperations,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=holdfast.dev,resources=stackoperations/status,verbs=update

// What objects refer to. The CRDs tell the controller when a source kind arrives, and when its own
// kinds are being removed.
// +kubebuilder:rbac:groups="",resources=secrets;configmaps,verbs=get;list;watch
// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=*,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch

// A rollout annotates its targets' Flux sources, to have them reconciled at once.
// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=gitrepositories;ocirepositories;buckets;helmcharts,verbs=patch

// The outputs and plans that the controller keeps beside an object, which owns them.
// +kubebuilder:rbac:groups="",resources=secrets;configmaps,verbs=create;update;delete

// Queries, and the pages of logs that answer them.
// +kubebuilder:rbac:groups=holdfast.dev,resources=stackqueries,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=holdfast.dev,resources=stackqueries/status,verbs=update
// +kubebuilder:rbac:groups=holdfast.dev,resources=runlogs,verbs=create;delete

// Runs' logs, which the controller merges and keeps within their budget.
// +kubebuilder:rbac:groups=holdfast.dev,resources=runlogs,verbs=get;list;watch;create;delete

// The lock of a state that is kept in a Secret.
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get

// The operator's own namespace: snapshots, ledgers, orphan records and leader election.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update;delete,namespace=holdfast-system
// +kubebuilder:rbac:groups=holdfast.dev,resources=orphanrecords,verbs=get;list;watch;create;update;delete,namespace=holdfast-system
// +kubebuilder:rbac:groups=holdfast.dev,resources=orphanrecords/status,verbs=update,namespace=holdfast-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=holdfast-system
