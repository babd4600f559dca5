package providercache

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// redirection matches a CLI configuration that says where providers come from. One that has only credentials does not.
var redirection = regexp.MustCompile(`provider_installation|providers\.v1`)

// OriginOf returns a digest of where a module's providers come from: the mirrors in the CLI's configuration, and the
// providers in the source. env is the CLI's environment.
func OriginOf(source, module string, env map[string]string) string {
	digest := sha256.New()
	home := env["HOME"]
	for _, file := range []string{env["TF_CLI_CONFIG_FILE"], env["TERRAFORM_CONFIG"], home + "/.tofurc", home + "/.terraformrc"} {
		if !filepath.IsAbs(file) {
			file = filepath.Join(module, file)
		}
		if config, _ := os.ReadFile(file); redirection.Match(config) { // What cannot be read names no mirror.
			_, _ = digest.Write(config)
		}
	}
	_ = filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(entry.Name(), "terraform-provider-") {
			return nil //nolint:nilerr // The CLI cannot install what cannot be read either.
		}
		_, _ = io.WriteString(digest, strings.TrimPrefix(path, source))
		// A provider that is not in an archive is used where it is, and never cached.
		if strings.HasSuffix(path, ".zip") {
			addFile(digest, path)
		}
		return nil
	})
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func addFile(digest io.Writer, path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return // A link may lead to a device that has no end.
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(digest, file)
	}
}
