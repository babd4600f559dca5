package runlog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
)

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// errDamaged says that data is not what a writer stored.
var errDamaged = errors.New("the data is damaged")

// maxLineBytes bounds what a reader unpacks at once. A worker's lines are far shorter.
const maxLineBytes = 1 << 20

// eachLine streams the first n lines of gzipped data, without their newlines.
func eachLine(data []byte, n int64, visit func(line string) error) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return errDamaged
	}
	lines := bufio.NewScanner(unzipped)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(wholeLines)
	for range n {
		if !lines.Scan() {
			return errDamaged
		}
		if err := visit(lines.Text()); err != nil {
			return err
		}
	}
	return nil
}

// wholeLines is a bufio.SplitFunc that, unlike bufio.ScanLines, gives no line that lacks its newline.
func wholeLines(data []byte, _ bool) (advance int, line []byte, _ error) {
	if line, _, whole := bytes.Cut(data, []byte{'\n'}); whole {
		return len(line) + 1, line, nil
	}
	return 0, nil, nil
}
