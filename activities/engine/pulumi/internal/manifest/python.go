package manifest

import (
	"os"
	"path/filepath"
	"strings"
)

func (s *Set) readPython(dir string) {
	text, _ := os.ReadFile(filepath.Join(dir, "requirements.txt"))
	for word := range strings.FieldsSeq(string(text)) {
		if strings.HasPrefix(word, ".") {
			s.refer(dir, word)
		}
	}
}
