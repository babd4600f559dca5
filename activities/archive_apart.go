package activities

import (
	"fmt"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/internal/launch/location"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/cloudenv"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
)

// identityPrefixes begin the variables of an identity in each bucket's cloud.
var identityPrefixes = map[address.Scheme][]string{address.S3: {"AWS_"}, address.GCS: {"GOOGLE_"}, address.Azure: {"AZURE_", "IDENTITY_"}}

// KeepArchiveFromRuns hides the archive's folder and credentials from runs. It fails if other options would give them to
// runs all the same, since a tenant could then read or forge another's logs.
func (o *Options) KeepArchiveFromRuns(a address.Address) error {
	private := string(a.Credentials)
	switch {
	case a.Scheme == "":
		return nil
	case a.Scheme == address.Folder:
		private = a.Bucket
	case private == "":
		if flag := o.lendsIdentity(a.Scheme); flag != "" {
			return fmt.Errorf("%s gives runs this worker's cloud identity, with which they could write to the archive; "+
				"give the archive credentials of its own, with --archive-credentials-dir", flag)
		}
		return nil
	}
	if reason := o.exposes(sandbox.Resolve(private)); reason != "" {
		return fmt.Errorf("runs must not reach the archive's %s, but %s; use another folder", private, reason)
	}
	o.Confinement.Hide = append(o.Confinement.Hide, private)
	return nil
}

// lendsIdentity names a flag that gives runs the identity with which the worker would reach a bucket.
func (o *Options) lendsIdentity(cloud address.Scheme) string {
	passes := slices.ContainsFunc(o.Runner.PassEnv, func(name string) bool {
		inCloud := slices.ContainsFunc(identityPrefixes[cloud], func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		return inCloud && cloudenv.IsIdentity(name)
	})
	switch {
	case passes:
		return "--pass-env"
	case len(o.Policy.MetadataNamespaces) > 0:
		return "--cloud-metadata-namespaces"
	case cloud == address.S3 && len(o.Policy.WorkerCredentialNamespaces) > 0:
		return "--aws-identity-namespaces"
	}
	return ""
}

// exposes says why hiding a folder would not keep runs from it. A path that is named within a hidden one stays open.
func (o *Options) exposes(folder string) string {
	if o.Confinement.Layout == layout.Container && layout.Container.Replaces(folder) {
		return "every run has that folder to itself"
	}
	for _, path := range slices.Concat(o.Confinement.Read, o.Confinement.FileRoots) {
		if sandbox.Within(sandbox.Resolve(path), folder) {
			return "--sandbox-read or --allow-file-root names " + path
		}
	}
	if backend, local := sandbox.FolderOf(o.Runner.DefaultBackend); local {
		backend, _, _ = strings.Cut(backend, location.NamespacePlaceholder)
		if sandbox.Within(folder, backend) || sandbox.Within(sandbox.Resolve(backend), folder) {
			return "it overlaps --default-backend"
		}
	}
	return ""
}
