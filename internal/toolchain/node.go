package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/internal/toolchain/pins"
)

// nodeSDK is Pulumi's Node SDK with all else that [pins.NodeLock] names. Its one
// program starts the dynamic provider.
type nodeSDK struct{}

func (nodeSDK) programs() []string { return []string{PulumiDynamicNode} }

// installer is Node's own, as Node brings npm.
func (nodeSDK) installer() installer { return micromamba }

func (nodeSDK) key() string {
	digest := sha256.Sum256([]byte(pins.NodeLock))
	return fmt.Sprintf("pulumi-nodejs-%x", digest[:4])
}

func (nodeSDK) announcement() string {
	return "Installing Pulumi's Node SDK from npm (once; 1 to 2 minutes)"
}

func (nodeSDK) install(ctx context.Context, work, bin string) error {
	tools, err := Ensure(ctx, io.Discard, Node, NPM)
	if err != nil {
		return err
	}
	var lock struct{ Packages map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(pins.NodeLock), &lock); err != nil {
		return fmt.Errorf("read the pin: %w", err)
	}
	// A lock file's entry for the root is a manifest.
	if err := errors.Join(
		os.WriteFile(filepath.Join(work, "package.json"), lock.Packages[""], 0o600),
		os.WriteFile(filepath.Join(work, "package-lock.json"), []byte(pins.NodeLock), 0o600),
	); err != nil {
		return err
	}
	searchPath := strings.Join(append(tools.Dirs(), os.Getenv("PATH")), string(os.PathListSeparator))
	if err := (installer{command: tools.Path(NPM)}).run(ctx, work, []string{"PATH=" + searchPath},
		"ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--cache="+filepath.Join(work, "downloads"),
	); err != nil {
		return err
	}
	launcher := filepath.Join(work, "node_modules", "@pulumi", "pulumi", PulumiDynamicNode)
	return errors.Join(os.Chmod(launcher, 0o755), os.Symlink(launcher, filepath.Join(bin, PulumiDynamicNode)))
}

// NodePackage is a pinned npm package.
type NodePackage struct {
	// Manifest and Tarball are the paths of its package.json and of its archive as published.
	Manifest, Tarball string
	// Integrity is the archive's digest, as a lock file has it.
	Integrity string
}

// NodePackages installs what [pins.NodeLock] names, and lists it.
func NodePackages(ctx context.Context, progress io.Writer) ([]NodePackage, error) {
	dir, err := CacheDir()
	if err != nil {
		return nil, err
	}
	c := cache{dir: dir, progress: progress}
	if err := c.install(ctx, nodeSDK{}); err != nil {
		return nil, fmt.Errorf("install Pulumi's Node SDK: %w", err)
	}
	bin, err := filepath.EvalSymlinks(c.bin(nodeSDK{}))
	if err != nil {
		return nil, err
	}
	work := filepath.Dir(bin)

	var lock struct {
		Packages map[string]struct{ Integrity string }
	}
	if err := json.Unmarshal([]byte(pins.NodeLock), &lock); err != nil {
		return nil, fmt.Errorf("read the pin: %w", err)
	}
	delete(lock.Packages, "")
	var packages []NodePackage
	for folder, entry := range lock.Packages {
		algorithm, encoded, _ := strings.Cut(entry.Integrity, "-")
		digest, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(digest) < 3 {
			return nil, fmt.Errorf("the pin of %s has the integrity %q", folder, entry.Integrity)
		}
		// npm's cache names each download by its digest.
		name := hex.EncodeToString(digest)
		packages = append(packages, NodePackage{
			Manifest:  filepath.Join(work, folder, "package.json"),
			Tarball:   filepath.Join(work, "downloads", "_cacache", "content-v2", algorithm, name[:2], name[2:4], name[4:]),
			Integrity: entry.Integrity,
		})
	}
	return packages, nil
}
