// Package runnerapi is what a worker and its runners say to each other.
//
// The worker starts a runner with a bare environment and a session of its own. One Job goes in on stdin, followed by
// Updates, and Messages come out on stdout, all as JSON lines. The end of stdin is the order to stop, so a worker that
// dies gives that order too.
package runnerapi

import (
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Job is all that one runner does. Exactly one of Fetch, Run, Health and Inspection is set.
type Job struct {
	Fetch  *contract.FetchRequest `json:"fetch,omitempty"`
	Run    *contract.RunRequest   `json:"run,omitempty"`
	Health *HealthJob             `json:"health,omitempty"`
	// Inspection is for no object.
	Inspection *InspectionJob `json:"inspection,omitempty"`
	// PlanKey makes the ids and fingerprints of this object's plans.
	PlanKey snapshot.Key `json:"planKey,omitempty"`

	Inputs   *snapshot.Inputs   `json:"inputs"`
	Source   *snapshot.Source   `json:"source,omitempty"`
	Retained *snapshot.Retained `json:"retained,omitempty"`
	// Import is set for a StackOperation that imports.
	Import *snapshot.Import `json:"import,omitempty"`
	// Reviewed and ReviewedDocument are from the snapshots that Run.Reviewed names, as far as those exist.
	Reviewed         *snapshot.SavedPlan `json:"reviewed,omitempty"`
	ReviewedDocument *plandoc.Document   `json:"reviewedDocument,omitempty"`
	// Dead lists the earlier attempts that have provably ended, whose locks may be cleared.
	Dead []DeadAttempt `json:"dead,omitempty"`
	// Journal lists the creates that the stack's state may lack.
	Journal []contract.JournalEntry `json:"journal,omitempty"`
	// StateCopy, if set, is the state to use in place of the backend's, gzipped.
	StateCopy []byte `json:"stateCopy,omitempty"`
	// Expected is the snapshot that Run.ExpectedManaged names.
	Expected *snapshot.Managed `json:"expected,omitempty"`
	// UnsavedState, if set, is a state that an earlier attempt could not write to the backend, gzipped.
	UnsavedState []byte `json:"unsavedState,omitempty"`

	Settings Settings `json:"settings"`
	// Paths are the run's folders, as the runner sees them.
	Paths layout.Paths `json:"paths"`
	// Cached says that Paths.Cache and Paths.Installed outlast the run.
	Cached bool `json:"cached,omitempty"`
	// CacheVolume, if set, is the volume from which a runner in a pod makes those two folders. It then sets Cached itself.
	CacheVolume *CacheVolume `json:"cacheVolume,omitempty"`
	// ImageHome, if set, is a folder to fill the home from.
	ImageHome string `json:"imageHome,omitempty"`
	// Site is where the job takes place, and with whose cloud identity.
	Site contract.Site `json:"site,omitzero"`
	// Sandbox is set on a worker, and InPod in a pod of the run's own.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	InPod   bool     `json:"inPod,omitempty"`
	// LastingFolders are where a runner in a pod has volumes that outlast the pod.
	LastingFolders []string `json:"lastingFolders,omitempty"`
	// Env has variables for the runner to set, unless they are set already.
	Env map[string]string `json:"env,omitempty"`
	// SecretEnv names the pod's variables that come from keys of Secrets.
	SecretEnv []string `json:"secretEnv,omitempty"`
	// BulkSecretEnv says that the pod has the variables of a whole Secret with no PodSecretPrefix copies, so that any
	// variable may be secret.
	BulkSecretEnv bool `json:"bulkSecretEnv,omitempty"`
	// ServiceAccount, if set, is the one that a runner on a worker acts as. A pod has its own.
	ServiceAccount *ServiceAccount `json:"identity,omitempty"`
	// UseWorkerCredentials says that the job may use the worker's own cloud credentials.
	UseWorkerCredentials bool `json:"ownIdentity,omitempty"`
}

// Object returns the object that the job is for. A health check names none.
func (j *Job) Object() contract.ObjectRef {
	switch {
	case j.Fetch != nil:
		return j.Fetch.Object
	case j.Run != nil:
		return j.Run.Object
	}
	return contract.ObjectRef{}
}

// Change returns the change that the job works on. A health check names none.
func (j *Job) Change() contract.Change {
	switch {
	case j.Fetch != nil:
		return j.Fetch.Change
	case j.Run != nil:
		return j.Run.Target.Change
	}
	return contract.Change{}
}

// HealthJob is health checks, and the outputs that their templates refer to.
type HealthJob struct {
	Checks  snapshot.HealthChecks `json:"checks"`
	Outputs snapshot.Outputs      `json:"outputs,omitempty"`
}

// InspectionJob asks what a runner finds around it.
type InspectionJob struct {
	// Artifacts are the URLs to try.
	Artifacts []string `json:"artifacts,omitempty"`
	// ImageHome, if set, is the folder from which runs' homes are filled.
	ImageHome string `json:"imageHome,omitempty"`
}

// Settings are the worker's flags that a runner needs.
type Settings struct {
	DefaultBackend   string        `json:"defaultBackend,omitempty"`
	MaxSourceBytes   int64         `json:"maxSourceBytes"`
	MaxRetainedBytes int64         `json:"maxRetainedBytes"`
	StopTimeout      time.Duration `json:"stopTimeout"`
	// TerraformCLI, if set, runs a Terraform whose spec names no CLI.
	TerraformCLI tofuopts.CLI `json:"terraformCLI,omitempty"`
	// PassEnv names the worker's variables that engines get, and PlainEnv the variables that contain no secret.
	PassEnv  []string `json:"passEnv,omitempty"`
	PlainEnv []string `json:"plainEnv,omitempty"`
	// Authorities are certificates, in PEM form, that runs trust beside the public roots.
	Authorities string `json:"authorities,omitempty"`
}

// CacheVolume is a volume that the pods of one namespace share.
type CacheVolume struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// Image identifies the image of the run's container, and Mounts are the paths of that container's volumes.
	Image  string   `json:"image"`
	Mounts []string `json:"mounts,omitempty"`
}

// Sandbox is how a runner on a worker confines itself.
type Sandbox struct {
	Mode layout.Mode `json:"mode"`
	// Root is set for layout.Namespaces. Policy is unset where the administrator has turned Landlock off.
	Root   *sandbox.Root   `json:"root,omitempty"`
	Policy *sandbox.Policy `json:"policy,omitempty"`
	// BesideSandbox says that the job shares a container, and so its loopback ports, with another object's sandboxed run.
	BesideSandbox bool `json:"besideSandbox,omitempty"`
	// Backend is the address of the one backend on this machine that the job can reach, if any.
	Backend string `json:"backend,omitempty"`
}

// ServiceAccount is what a Kubernetes client needs to act as a service account.
type ServiceAccount struct {
	Server    string `json:"server"`
	CA        []byte `json:"ca,omitempty"`
	Namespace string `json:"namespace"`
	Token     string `json:"token"`
}

// DeadAttempt is what a backend's lock must match to be known as that of an attempt which has ended.
type DeadAttempt struct {
	Host string    `json:"host"`
	PIDs []int     `json:"pids"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Orderly says that the attempt's engine ended by itself, and so left no lock.
	Orderly bool `json:"orderly,omitempty"`
}
