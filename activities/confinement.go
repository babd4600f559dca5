package activities

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/workdir"
)

// Confinement is what the administrator lets a runner on a worker reach, beside its own folders.
type Confinement struct {
	// Landlock has the kernel enforce it. Without, only the paths that a spec names are checked.
	Landlock bool
	Read     []string
	// Hide is cut out of all else.
	Hide []string
	// FileRoots are where file backends and repositories may be. They may hold {namespace}.
	FileRoots []string
	// ImageHome, if set, is a folder to fill each run's home from.
	ImageHome string
	// MetadataNamespaces are those whose runs, in a pod too, may get credentials from a cloud's metadata service; "*" is all.
	MetadataNamespaces []string
}

// reach is what one job may have of the machine.
type reach struct {
	read, write []string
	// hide is cut out of read, but for what that names within it.
	hide []string
	// backend is the address of the backend in write.
	backend string
}

// reachOf adds to what every job may read the folders of this one's backend and repository.
func (l *Launcher) reachOf(object contract.ObjectRef, job *runner.Job) (reach, error) {
	c := l.Confinement
	_, certificates := toolchainSettings()
	r := reach{read: slices.Concat(c.Read, certificates), hide: c.Hide}
	if c.ImageHome != "" {
		r.read = append(r.read, c.ImageHome)
	}
	if job.OwnIdentity {
		_, files := awsIdentity()
		r.read = append(r.read, files...)
	} else {
		r.hide = slices.Concat(r.hide, l.private())
	}

	if job.Source != nil && job.Source.Location.Git != nil && gitremote.CheckURL(job.Source.Location.Git.URL, []string{"file"}) == nil {
		repository, err := l.allowedFolder(object, "repository", job.Source.Location.Git.URL)
		if err != nil && job.Retained == nil {
			return r, err
		}
		r.read = append(r.read, repository...)
	}

	defaultBackend := forNamespace(l.Settings.DefaultBackend, object)
	if folder, local := sandbox.FolderOf(defaultBackend); local {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return r, err
		}
	}
	var err error
	switch {
	case job.Run != nil:
		r.backend = job.Run.Target.Identity.Backend
	case job.Sandbox != nil:
		r.backend = job.Sandbox.Backend
	case job.Fetch != nil:
		// It is a guess, which saves doing the fetch twice. So a refusal is no error yet.
		r.backend = cmp.Or(cmp.Or(job.Fetch.Known, &contract.Identity{}).Backend, defaultBackend)
		if r.write, err = l.backendFolder(object, r.backend); err != nil {
			r.backend = ""
		}
		return r, nil
	}
	r.write, err = l.backendFolder(object, r.backend)
	return r, err
}

// backendFolder refuses a folder that does not exist. An engine could make it within a folder
// of the run's own, such as /tmp, and the state would vanish with the run.
func (l *Launcher) backendFolder(object contract.ObjectRef, address string) ([]string, error) {
	folders, err := l.allowedFolder(object, "backend", address)
	for _, folder := range folders {
		if _, err := os.Stat(folder); err != nil {
			return nil, contract.Problemf(contract.ReasonWorkspaceFailed, "The backend %s (spec.backend) is a folder that the worker does not have. Create it, or correct the path.", address)
		}
	}
	return folders, err
}

// allowedFolder returns the folder that a local address names, or nothing for a remote one.
func (l *Launcher) allowedFolder(object contract.ObjectRef, what, address string) ([]string, error) {
	named, local := sandbox.FolderOf(address)
	if !local {
		return nil, nil
	}
	folder, c := sandbox.Resolve(named), l.Confinement
	own, isFolder := sandbox.FolderOf(forNamespace(l.Settings.DefaultBackend, object))
	allowed := isFolder && sandbox.Within(folder, own) || slices.ContainsFunc(c.FileRoots, func(root string) bool {
		root = forNamespace(root, object)
		// What is hidden is off limits, unless the root was named within it.
		return sandbox.Within(folder, root) && !slices.ContainsFunc(c.Hide, func(hidden string) bool {
			return sandbox.Within(sandbox.Resolve(hidden), folder) || sandbox.Within(folder, hidden) && !sandbox.Within(sandbox.Resolve(root), hidden)
		})
	})
	switch {
	case !allowed:
		return nil, contract.Problemf(contract.ReasonSpecInvalid,
			"The %s %s is a folder of the worker that this namespace may not use. Use a remote one, or have the administrator allow it with --allow-file-root.", what, address)
	case l.WorkDir.Mode.Replaces(folder):
		return nil, contract.Problemf(contract.ReasonSpecInvalid, "The %s %s is a folder that each run has to itself, and that is emptied after it. Use another.", what, address)
	}
	return []string{named}, nil
}

// private lists what a tenant's program must not read even where it lies in a system folder,
// such as /opt: every namespace's state, and the AWS credentials that are not passed on.
func (l *Launcher) private() []string {
	paths := l.StateFolders()
	for _, name := range awsCredentialFiles {
		if file := os.Getenv(name); filepath.IsAbs(file) && !slices.Contains(l.PassEnv, name) {
			paths = append(paths, sandbox.Mounted(file))
		}
	}
	return paths
}

// StateFolders lists the folders within which some namespace may keep state.
func (l *Launcher) StateFolders() []string {
	folders := slices.Clone(l.Confinement.FileRoots)
	if folder, local := strings.CutPrefix(l.Settings.DefaultBackend, "file://"); local {
		folder, _, _ = strings.Cut(folder, "?")
		folders = append(folders, folder)
	}
	for i := range folders {
		for strings.Contains(folders[i], "{namespace}") {
			folders[i] = filepath.Dir(folders[i])
		}
	}
	return folders
}

// terminals are the devices of pseudo-terminals. Only a run that is alone with them may have them.
var terminals = []string{"/dev/ptmx", "/dev/pts", "/dev/tty"}

// sandboxFor returns the folders as the run will see them, and how its runner is to confine itself.
func (r reach) sandboxFor(lease *workdir.Lease, engine string, landlock bool) (layout.Paths, *runner.Sandbox) {
	paths, stored := layout.Fixed(engine), lease.Paths()
	s := &runner.Sandbox{Mode: lease.Mode, Backend: r.backend}
	policy := sandbox.Policy{Write: slices.Concat(r.write, paths.All(), terminals, []string{layout.Shm})}
	switch lease.Mode {
	case layout.Container:
		policy.Read = sandbox.Without(r.read, r.hide)
	case layout.Folder:
		paths = stored
		policy = sandbox.Policy{Read: sandbox.Without(r.read, r.hide), Write: slices.Concat(r.write, paths.All(), []string{lease.Shared})}
	case layout.Namespaces:
		policy.Read = []string{"/"}
		s.Root = &sandbox.Root{
			Staging: lease.Staging(), Read: r.read, Write: r.write,
			// ssh refuses to include a file whose owner, root, has no name in the user namespace.
			Hide:  append(slices.Clone(r.hide), "/etc/ssh/ssh_config.d"),
			Own:   map[string]string{paths.Cache(): lease.Shared},
			Files: map[string]string{"/etc/passwd": string(layout.Passwd(paths.Home, layout.UID))},
		}
		for i, path := range paths.All() {
			s.Root.Own[path] = stored.All()[i]
		}
	}
	if landlock {
		s.Policy = &policy
	}
	return paths, s
}
