package tofu

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

const sshFolder = ".ssh"

var privateKey = regexp.MustCompile(`^\s*-----BEGIN [A-Z ]*PRIVATE KEY-----`)

func isSSHKey(name string, content []byte) bool {
	return strings.HasPrefix(name, sshFolder+"/") && privateKey.Match(content)
}

// homeFiles returns the files that the spec maps into the home.
func (e *tofuEngine) homeFiles() map[string][]byte {
	files := map[string][]byte{}
	for name, text := range e.job.Inputs.Scoped(tofuopts.HomeFile) {
		files[name] = []byte(text)
		// OpenSSH refuses a key that has lost its last newline, as one in a Secret often has, or that has Windows' line ends.
		if isSSHKey(name, files[name]) {
			files[name] = []byte(strings.ReplaceAll(strings.TrimSpace(text), "\r\n", "\n") + "\n")
		}
	}
	return files
}

// layOutHome writes the home's files, and adds the variables by which tools find them to env.
func (e *tofuEngine) layOutHome(env map[string]string) error {
	home, files := e.job.Env["HOME"], e.homeFiles()
	if config := e.job.Inputs.Scoped(tofuopts.CLIConfig); len(config) > 0 {
		keys := slices.Sorted(maps.Keys(config))
		if len(keys) != 1 || !strings.HasSuffix(keys[0], ".tfrc") {
			return fmt.Errorf("the Secret of spec.cliConfigSecretRef needs just one key, ending in .tfrc, but has: %s", strings.Join(keys, ", "))
		}
		files[keys[0]] = []byte(config[keys[0]])
		env["TF_CLI_CONFIG_FILE"] = filepath.Join(home, keys[0])
	}
	if len(files) == 0 {
		return nil
	}
	// OpenSSH takes its home from passwd, which knows only the fixed one.
	if options := sshOptions(home, files); home != tofuopts.Home && options != nil && env["GIT_SSH_COMMAND"]+env["GIT_SSH"] == "" {
		env["GIT_SSH_COMMAND"] = "ssh " + shellWords(options)
	}
	return writeWithin(home, files)
}

// sshOptions returns the options that make ssh use the files in a home, or nil if none of them is for ssh.
func sshOptions(home string, files map[string][]byte) []string {
	config, mapped := os.DevNull, false
	options := []string{"-o", fmt.Sprintf("UserKnownHostsFile=%q", filepath.Join(home, sshFolder, "known_hosts"))}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mapped = mapped || strings.HasPrefix(name, sshFolder+"/")
		if name == sshFolder+"/config" {
			config = filepath.Join(home, name)
		} else if isSSHKey(name, files[name]) {
			options = append(options, "-i", filepath.Join(home, name))
		}
	}
	if !mapped {
		return nil
	}
	return append(options, "-F", config)
}
