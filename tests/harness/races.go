package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// raceReport matches what the detector prints, to the end of the log if a kill cut it short.
var raceReport = regexp.MustCompile(`(?s)WARNING: DATA RACE\n.*?(\n={18}\n|\z)`)

// racesIn returns the races reported in a folder of logs, where a runner's is in its worker's.
// An exit status would not tell: processes are killed, and restarted when they fail.
func racesIn(dir string) error {
	logs, err := os.ReadDir(dir)
	errs := []error{err}
	for _, log := range logs {
		text, err := os.ReadFile(filepath.Join(dir, log.Name()))
		errs = append(errs, err)
		for _, report := range raceReport.FindAll(text, -1) {
			errs = append(errs, fmt.Errorf("%s: %s", log.Name(), report))
		}
	}
	return errors.Join(errs...)
}
