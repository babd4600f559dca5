// Package layout names the folders that a run sees. They are those of the replaced operators'
// pods, and the same in every run of an object, because programs put their paths into the state.
package layout

import (
	"path/filepath"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/filetree"
)

// The fixed folders.
const (
	Share = "/share"
	Tmp   = "/tmp"
	Shm   = "/dev/shm"
	// PulumiHome is also the home of the worker's image. In a worker's pod, TerraformHome is the same folder.
	PulumiHome    = "/home/pulumi"
	TerraformHome = tofuopts.Home
	// Account is where Kubernetes' clients look for a pod's service account.
	Account = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// UID is the user and the group of the worker's image, and of a run.
const UID = 1000

// Mode is how a worker gives its runs the layout.
type Mode string

// The modes.
const (
	// Container has the worker's own pod mount the fixed folders, so it runs one sandboxed run at a time.
	Container Mode = "container"
	// Namespaces gives each run a mount and a process namespace, within a user namespace.
	Namespaces Mode = "namespaces"
	// Folder puts the folders beneath one that is named by the object's UID. Their paths are then
	// the same in each run on one worker, but not the fixed ones.
	Folder Mode = "folder"
)

// Auto asks a worker for Namespaces where the system allows them, and for Folder elsewhere. No run has it as its mode.
const Auto = "auto"

// Replaces reports whether a run cannot reach this folder of the worker's, because a fixed folder takes its place.
func (m Mode) Replaces(folder string) bool {
	return m != Folder && slices.ContainsFunc([]string{Share, Tmp, Shm, PulumiHome, TerraformHome}, func(fixed string) bool {
		// In Namespaces mode, a folder within a fixed folder (other than Shm) can still be mounted there.
		return filetree.Within(fixed, folder) || filetree.Within(folder, fixed) && (m == Container || fixed == Shm)
	})
}

// Paths are a run's folders.
type Paths struct {
	Share   string `json:"share"`
	Tmp     string `json:"tmp"`
	Home    string `json:"home"`
	Account string `json:"account"`
}

// Fixed returns the folders of an engine's runs.
func Fixed(engine string) Paths {
	paths := Paths{Share: Share, Tmp: Tmp, Home: PulumiHome, Account: Account}
	if engine == tofuopts.Engine {
		paths.Home = TerraformHome
	}
	return paths
}

// Beneath returns the folders as a worker stores them, within a folder of the run's.
func Beneath(root string) Paths {
	return Paths{
		Share:   filepath.Join(root, "share"),
		Tmp:     filepath.Join(root, "tmp"),
		Home:    filepath.Join(root, "home"),
		Account: filepath.Join(root, "account"),
	}
}

// All lists the folders, always in the same order.
func (p Paths) All() []string { return []string{p.Share, p.Tmp, p.Home, p.Account} }

// Source is where an object's source goes.
func (p Paths) Source(engine string, object contract.ObjectRef) string {
	if engine == tofuopts.Engine {
		const maxFileName = 255
		return filepath.Join(p.Tmp, contract.Shorten(object.Namespace+"-"+object.Name, maxFileName))
	}
	return filepath.Join(p.Share, "source")
}

// Workspace is a link to the project's folder, as under the Pulumi Kubernetes Operator.
func (p Paths) Workspace() string { return filepath.Join(p.Share, "workspace") }

// Own is the folder for all that is Holdfast's and not the program's.
func (p Paths) Own() string { return filepath.Join(p.Share, "holdfast") }

// Scratch is for the files of the runner and its engine.
func (p Paths) Scratch() string { return filepath.Join(p.Own(), "run") }

// Cache is the folder for the downloads of the object's namespace.
func (p Paths) Cache() string { return filepath.Join(p.Own(), "cache") }

// Installed is the folder for the object's installed dependencies. It shares a mount with a Pulumi
// source, so that they are moved there and back, and not copied.
func (p Paths) Installed() string { return filepath.Join(p.Own(), "installed") }
