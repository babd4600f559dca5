package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// exitReported is the SDK's exit code for a failure that it has already sent to the engine.
const exitReported = 32

// Run runs the program under the SDK's launcher.
func (h *host) Run(ctx context.Context, req *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-h.cancelled:
			cancel()
		case <-ctx.Done():
		}
	}()

	cmd, err := h.command(ctx, req)
	if err == nil {
		err = cmd.Run()
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return &pulumirpc.RunResponse{}, nil
	case !exited:
		return &pulumirpc.RunResponse{Error: err.Error()}, nil
	case exit.ExitCode() == exitReported:
		return &pulumirpc.RunResponse{Bail: true}, nil
	default:
		return &pulumirpc.RunResponse{Error: fmt.Sprintf("Program exited with non-zero exit code: %d", exit.ExitCode())}, nil
	}
}

func (h *host) command(ctx context.Context, req *pulumirpc.RunRequest) (*exec.Cmd, error) {
	info := req.GetInfo()
	opts, err := optionsOf(info)
	if err != nil {
		return nil, err
	}
	launcher, err := findLauncher(ctx, info.GetProgramDirectory())
	if err != nil {
		return nil, err
	}
	args := append(strings.Fields(opts.NodeArgs), launcher,
		"--engine", h.engine, "--monitor", req.GetMonitorAddress(),
		"--organization", req.GetOrganization(), "--project", req.GetProject(), "--stack", req.GetStack(),
		"--root-directory", info.GetRootDirectory(), "--pwd", info.GetProgramDirectory(),
		"--parallel", strconv.Itoa(int(req.GetParallel())))
	if req.GetDryRun() {
		args = append(args, "--dry-run")
	}
	cmd := exec.CommandContext(ctx, "node", append(append(args, info.GetEntryPoint()), req.GetArgs()...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	// Node makes the descriptors that it inherits non-blocking, so it gets pipes of its own.
	cmd.Stdout, cmd.Stderr = io.MultiWriter(os.Stdout), io.MultiWriter(os.Stderr)

	// Strings always encode.
	config, _ := json.Marshal(req.GetConfig())
	secretKeys, _ := json.Marshal(req.GetConfigSecretKeys())
	cmd.Env = cmd.Environ()
	for name, value := range map[string]string{
		"PULUMI_CONFIG": string(config), "PULUMI_CONFIG_SECRET_KEYS": string(secretKeys), "PULUMI_NODEJS_TSCONFIG_PATH": opts.TSConfig,
	} {
		if value != "" && value != "null" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if opts.TypeScript {
		cmd.Env = append(cmd.Env, "PULUMI_NODEJS_TYPESCRIPT=true")
	}
	return cmd, nil
}

// findLauncher asks Node where the program's own copy of the SDK is.
func findLauncher(ctx context.Context, dir string) (string, error) {
	cmd := exec.CommandContext(ctx, "node", "--print", `require.resolve("@pulumi/pulumi/cmd/run")`)
	cmd.Dir = dir
	output, err := cmd.Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		if strings.Contains(string(exit.Stderr), "MODULE_NOT_FOUND") {
			return "", errors.New("the Pulumi SDK has not been installed; run pulumi install")
		}
		return "", errors.New(string(exit.Stderr))
	}
	return strings.TrimSpace(string(output)), err
}
