package engine

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
)

const (
	// withheldInMemory is how much withheld text is gathered before it goes to a file.
	withheldInMemory = 256 << 10
	// maxWithheld keeps a program that prints without end from filling the disk.
	maxWithheld = 256 << 20
)

// Withheld is lines of a log that may not be shown yet. Many of them wait in a file that has no name, and so cannot outlast
// the process. It is not safe for concurrent use.
type Withheld struct {
	// Dir is the folder for that file.
	Dir string

	file *os.File
	// filed counts the bytes in the file, which precede recent.
	filed  int64
	recent bytes.Buffer
	// lost counts the lines that have found no room. Once one has, so do all that follow.
	lost int
}

// Add withholds one line, which is given without its end.
func (w *Withheld) Add(line string) {
	if w.lost > 0 || w.recent.Len() > withheldInMemory && !w.spill() {
		w.lost++
		return
	}
	w.recent.WriteString(line + "\n")
}

func (w *Withheld) spill() (done bool) {
	if w.file == nil {
		file, err := os.CreateTemp(w.Dir, "withheld-")
		if err != nil {
			return false
		}
		w.file = file
		_ = os.Remove(file.Name()) // It has just been made.
	}
	if w.filed >= maxWithheld {
		return false
	}
	n, err := w.file.Write(w.recent.Bytes())
	if err != nil {
		return false
	}
	w.filed += int64(n)
	w.recent.Reset()
	return true
}

// Empty reports whether nothing is withheld.
func (w *Withheld) Empty() bool { return w.filed == 0 && w.recent.Len() == 0 }

// Release passes each line to emit, with a mark for those that are lost, and forgets them.
func (w *Withheld) Release(emit func(line string)) {
	defer w.Discard()
	var text io.Reader = &w.recent
	if w.file != nil {
		text = io.MultiReader(io.NewSectionReader(w.file, 0, w.filed), text)
	}
	lines := bufio.NewReader(text)
	line, err := lines.ReadString('\n')
	for ; err == nil; line, err = lines.ReadString('\n') {
		emit(strings.TrimSuffix(line, "\n"))
	}
	if err != io.EOF {
		emit("(lines are lost here, as they could not be read back from the disk)")
	} else if w.lost > 0 {
		emit(fmt.Sprintf("(%d lines are lost here, as there was no room to hold them back)", w.lost))
	}
}

// Discard forgets the lines.
func (w *Withheld) Discard() {
	if w.file != nil {
		_ = w.file.Close() // Its content is no longer wanted.
	}
	*w = Withheld{Dir: w.Dir}
}
