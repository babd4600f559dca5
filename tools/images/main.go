// Command images writes image archives with no Docker daemon and no registry.
//
//	images BINARIES OUTPUT
//
// The images have no base. The worker's holds a shell, OpenTofu, and Pulumi with only its YAML
// runtime; the Dockerfile builds one with every runtime, for the same user and home.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"holdfast.dev/holdfast/deploy"
	"holdfast.dev/holdfast/internal/toolchain"
)

// tag is the chart's appVersion, so that its defaults find these images.
var tag = deploy.Version()

var programs = []string{
	toolchain.Bash, toolchain.Node, toolchain.Pulumi, toolchain.PulumiDynamicNode, toolchain.PulumiLanguageYAML,
	toolchain.Temporal, toolchain.Tofu,
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "images:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("give the folder that holds the binaries, and one for the archives")
	}
	if runtime.GOOS != "linux" {
		return errors.New("the images take this machine's programs, so it must run Linux; use the Dockerfile elsewhere")
	}
	tools, err := toolchain.Ensure(context.Background(), os.Stderr, programs...)
	if err != nil {
		return err
	}
	c := contents{tools: tools, binDir: args[0]}

	for _, img := range []image{
		{name: "controller", entrypoint: "controller", fill: c.controller},
		{name: "worker", entrypoint: "worker", fill: c.worker},
		// The rest are for the cluster test.
		{name: "test-worker", entrypoint: "worker", fill: c.testWorker},
		{name: "test-temporal", entrypoint: "temporal", fill: c.testTemporal},
	} {
		archive := filepath.Join(args[1], img.name+".tar")
		if err := img.write(archive); err != nil {
			return fmt.Errorf("writing %s: %w", archive, err)
		}
		fmt.Printf("%s\t%s\n", img.reference(), archive)
	}
	return nil
}
