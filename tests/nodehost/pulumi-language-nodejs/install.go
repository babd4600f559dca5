package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	"github.com/pulumi/pulumi/sdk/v3/nodejs/npm"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// InstallDependencies runs the project's package manager through the library that Pulumi's
// host uses. So the cause of a failure is only in the stream, and the error is an exit status.
func (*host) InstallDependencies(
	req *pulumirpc.InstallDependenciesRequest, server pulumirpc.LanguageRuntime_InstallDependenciesServer,
) error {
	opts, err := optionsOf(req.GetInfo())
	if err != nil {
		return err
	}
	dir := req.GetInfo().GetProgramDirectory()
	root, err := npm.FindWorkspaceRoot(dir)
	if err != nil && !errors.Is(err, npm.ErrNotInWorkspace) {
		return fmt.Errorf("find the workspace's root: %w", err)
	}
	streams, stdout, stderr, err := rpcutil.MakeInstallDependenciesStreams(server, req.GetIsTerminal())
	if err != nil {
		return err
	}
	defer streams.Close()

	_, _ = fmt.Fprint(stdout, "Installing dependencies...\n\n")
	manager := npm.PackageManagerType(opts.PackageManager)
	if _, err := npm.Install(server.Context(), manager, cmp.Or(root, dir), false, stdout, stderr); err != nil {
		return err
	}
	_, err = fmt.Fprint(stdout, "Finished installing dependencies\n\n")
	return err
}
