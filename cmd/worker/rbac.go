package main

// Snapshots and ledgers. A worker reads no Secret in tenants' namespaces.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;update,namespace=holdfast-system

// Proof that an earlier attempt, on another worker, has ended.
// +kubebuilder:rbac:groups="",resources=pods,verbs=get,namespace=holdfast-system
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get

// Which nodes can give a run's pod its own identity on GKE.
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list

// The service accounts and pods of runs, in tenants' namespaces.
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token;pods/exec,verbs=create
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;create;patch;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;create

// The annotations of a busy worker's own pod. Unlike a patch of the pod, one of its status cannot change an image.
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=patch,namespace=holdfast-system

// Whether the namespace that a cache belongs to still exists.
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

// Runs' logs, which a worker writes and never reads. Those of orphan records' destroys are in the operator's namespace.
// +kubebuilder:rbac:groups=holdfast.dev,resources=runlogs,verbs=create;delete
// +kubebuilder:rbac:groups=holdfast.dev,resources=runlogs,verbs=create;delete,namespace=holdfast-system
