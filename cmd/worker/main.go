// Command worker runs the workflows, and the engines of one pool. Started with
// the argument "runner", it is instead the child in which one engine runs.
package main

import (
	"fmt"
	"os"
	"runtime"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/cloudformation"
	"holdfast.dev/holdfast/activities/engine/pulumi"
	"holdfast.dev/holdfast/activities/engine/tofu"
	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/workdir"
)

var engines = map[string]engine.Factory{
	pulumiopts.Engine: pulumi.New,
	tofuopts.Engine:   tofu.New,
	cfnopts.Engine:    cloudformation.New,
}

// The commands that take the worker's flags, and do not serve.
const (
	// saveImageCommand is for the init container of the chart's pods.
	saveImageCommand = "save-image"
	// checkLayoutCommand fails, and says why, if runs would not have the fixed paths.
	checkLayoutCommand = "check-layout"
)

// A runner needs main on the main thread.
func init() { runtime.LockOSThread() }

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch append(args, "")[0] {
	case runner.Command:
		return runner.Main(engines)
	case runner.PodCommand:
		return runner.MainInPod(engines)
	case runner.InstallCommand:
		return runner.Install()
	case runner.IdleCommand:
		return runner.Idle()
	case runner.ProbeCommand:
		return runner.Probe()
	case saveImageCommand:
		if len(args) < 2 {
			return fmt.Errorf("%s takes the worker's folder, and then the paths of its container's mounts", saveImageCommand)
		}
		return (&workdir.Dir{Path: args[1]}).SaveImage(args[2:])
	case checkLayoutCommand:
		executable, err := os.Executable()
		if err == nil {
			_, err = layoutOf(parseFlags(args[1:]), executable)
		}
		return err
	}
	return serve(parseFlags(args))
}
