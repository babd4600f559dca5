package tofu

import (
	"errors"
	"os"
	"path/filepath"
)

// readWithin reads a file, and follows no link out of the folder.
func readWithin(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(name)
}

// writeWithin writes files, and follows no link out of the folder.
func writeWithin(dir string, files map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		_ = root.Remove(name) // The write reports a failure.
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
