package filetree

import "path/filepath"

// Within reports whether a path is root or lies beneath it. It follows no link.
func Within(path, root string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}
