package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/internal/toolchain"
)

const (
	binDir = "/usr/local/bin"
	// user and home are those of the Dockerfile's base image.
	user = "pulumi"
	home = "/home/pulumi"

	authorities = "/etc/ssl/certs/ca-certificates.crt"
)

// shellTools are what scripts and package managers take for granted.
var shellTools = strings.Fields(`bash [ base64 basename cat chmod cp cut date df dirname du echo env false grep head id kill ln ls
	mkdir mktemp mv nohup pgrep printenv printf ps pwd readlink realpath rm rmdir sed seq setsid sha256sum sleep sort
	stat tail tee test timeout touch tr true tty uname wc whoami`)

// contents fills the images from the toolchain and from a folder of built programs.
type contents struct {
	tools  toolchain.Tools
	binDir string
}

func (c contents) built(name string) string { return filepath.Join(c.binDir, name) }

// prefixOf returns the conda prefix that a program was installed in.
func (c contents) prefixOf(program string) (string, error) {
	file, err := filepath.EvalSymlinks(c.tools.Path(program))
	return filepath.Dir(filepath.Dir(file)), err
}

func trustStore(r root) {
	if _, err := os.Stat(authorities); err != nil {
		fmt.Fprintln(os.Stderr, "The image will trust no certificate authority:", err)
		return
	}
	r[authorities] = executable(authorities)
}

func account(r root, name, home string) {
	r["/etc/passwd"] = text(fmt.Sprintf("root:x:0:0::/root:/bin/bash\n%s:x:%d:%[2]d::%s:/bin/bash\n", name, uid, home))
	r["/etc/group"] = text(fmt.Sprintf("root:x:0:\n%s:x:%d:\n", name, uid))
	r["/tmp"] = folder(0o1777)
}

func (c contents) controller(r root) error {
	trustStore(r)
	return r.addPrograms(binDir, c.built("controller"))
}

func (c contents) worker(r root) error {
	trustStore(r)
	account(r, user, home)
	r[home], r["/run"], r["/var/tmp"] = folder(0o755), folder(0o755), folder(0o1777)
	r["/var/run"], r["/bin"], r["/usr/bin/sh"] = link("/run"), link("usr/bin"), link("bash")

	prefix, err := c.prefixOf(toolchain.Bash)
	if err != nil {
		return err
	}
	for _, tool := range shellTools {
		if err := r.addPrograms("/usr/bin", filepath.Join(prefix, "bin", tool)); err != nil {
			return err
		}
	}
	if err := addGit(r); err != nil {
		return err
	}
	return r.addPrograms(binDir, c.built("worker"),
		c.tools.Path(toolchain.Pulumi), c.tools.Path(toolchain.PulumiLanguageYAML), c.tools.Path(toolchain.Tofu))
}

// addGit adds this machine's git and ssh, with which the CLI gets a module from a repository.
func addGit(r root) error {
	git, gitErr := exec.LookPath("git")
	ssh, sshErr := exec.LookPath("ssh")
	printed, helpersErr := exec.Command("git", "--exec-path").Output()
	if err := cmp.Or(gitErr, sshErr, helpersErr); err != nil {
		return fmt.Errorf("the worker's image takes git and ssh from this machine: %w", err)
	}
	helpers := strings.TrimSpace(string(printed))
	r[path.Join(helpers, "git")], r[path.Join(helpers, "git-remote-https")] = link("/usr/bin/git"), link("git-remote-http")
	// The CLI updates the submodules of each clone, which is a script.
	for _, script := range []string{"git-submodule", "git-sh-setup", "git-sh-i18n"} {
		r[path.Join(helpers, script)] = executable(filepath.Join(helpers, script))
	}
	return errors.Join(
		r.addPrograms("/usr/bin", git, ssh),
		r.addPrograms(helpers, filepath.Join(helpers, "git-remote-http"), filepath.Join(helpers, "git-sh-i18n--envsubst")),
	)
}

// testWorker adds Node and the local cloud's provider, and bakes a file and a plugin into the home.
func (c contents) testWorker(r root) error {
	prefix, err := c.prefixOf(toolchain.Node)
	if err != nil {
		return err
	}
	const npm = "lib/node_modules/npm"
	for _, program := range []string{"npm", "npx"} {
		r[path.Join(binDir, program)] = link(path.Join("..", npm, "bin", program+"-cli.js"))
	}
	r[path.Join(binDir, toolchain.PulumiDynamicNode)] = executable(c.tools.Path(toolchain.PulumiDynamicNode))
	r[home+"/.baked"] = text("baked\n")
	r[home+"/.pulumi/plugins/resource-localcloud-v0.1.0/pulumi-resource-localcloud"] = executable(c.built("pulumi-resource-localcloud"))
	return errors.Join(
		c.worker(r),
		r.addTree(path.Join(binDir, "..", npm), filepath.Join(prefix, npm)),
		r.addPrograms(binDir, c.tools.Path(toolchain.Node),
			c.built("pulumi-language-nodejs"), c.built("pulumi-resource-localcloud"), c.built("put")),
	)
}

func (c contents) testTemporal(r root) error {
	account(r, "temporal", "/tmp")
	return r.addPrograms(binDir, c.tools.Path(toolchain.Temporal))
}
