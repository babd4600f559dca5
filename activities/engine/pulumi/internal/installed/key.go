package installed

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/source/pathdigest"
)

// Project is all that decides an install, beside the source.
type Project struct {
	// Runtime and Options are the project file's runtime and its options.
	Runtime string
	Options map[string]any
	// Program is the folder in which the install runs.
	Program string
	// HasPackages says that the install generates SDKs, which no lock file pins.
	HasPackages bool
	// Installer is the CLI's version.
	Installer string
	// Env is the install's environment, and SpecEnv the part of it that the object sets.
	// Provide may add to Env, for the install and all that follows it.
	Env, SpecEnv map[string]string
}

// toolchainVariable matches the variables that package managers and interpreters read.
var toolchainVariable = regexp.MustCompile(`(?i)^(PATH$|CI$|(NPM|YARN|PNPM|BUN|COREPACK|NODE|PIP|UV|POETRY|PYENV|CGO)_|` +
	`PYTHON|VIRTUAL_ENV$|GO[A-Z0-9]+$|PULUMI_(PREFER_YARN|PYTHON_CMD)$)`)

// commonKey digests what matters to every install. Installed trees contain absolute paths, so the folders count too.
func (c *Cache) commonKey(ctx context.Context, runtime runtime) string {
	p := c.Project
	variables := maps.Clone(p.Env)
	maps.DeleteFunc(variables, func(name, _ string) bool { return !toolchainVariable.MatchString(name) })
	return digest(c.Store, p.Program, p.Runtime, fmt.Sprint(p.Options), p.Installer, variables, p.output(ctx, runtime.version))
}

// sourceKey digests all that an install script could read. It is empty if the source cannot be read.
func (c *Cache) sourceKey(common string) string {
	files, err := pathdigest.Compute(c.Store.Root, []string{"."})
	if err != nil {
		return ""
	}
	return digest(common, files, c.Project.SpecEnv)
}

// output runs a command in the install's folder, since a version manager picks the version by the folder. A failure is
// ignored: the install then fails too, or brings an interpreter of its own.
func (p Project) output(ctx context.Context, command []string) string {
	if len(command) == 0 {
		return ""
	}
	cmd := exec.CommandContext(ctx, LookPath(p.Env["PATH"], command[0]), command[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.Program, engine.Environ(p.Env), time.Second
	answer, _ := cmd.Output()
	return string(answer)
}

// LookPath finds a program on the given PATH, which a spec may have set. It returns "" if there is none.
func LookPath(path, name string) string {
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(program) {
			return program
		}
	}
	return ""
}

func digest(values ...any) string {
	encoded, _ := json.Marshal(values) // They are made of strings.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}
