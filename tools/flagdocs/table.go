package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// row describes one flag, in Markdown.
type row struct{ Name, Default, Meaning string }

// note is what the page says of a flag beyond its help.
type note struct {
	// Default replaces a default that depends on the environment.
	Default string `json:"default"`
	// More follows the help's text.
	More string `json:"more"`
}

// flagLine matches a line of pflag's help, and captures the flag's name, type, text and default.
var flagLine = regexp.MustCompile(`^\s+(?:-\w, )?--([\w-]+)(?: (\S+))?\s{2,}(.*?)(?: \(default (.*)\))?$`)

var markdownEscaper = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)

// table turns a program's help into rows. It fails on a note whose flag is gone, and on a line that it would drop.
func table(help string, notes map[string]note) ([]row, error) {
	var rows []row
	for line := range strings.Lines(help) {
		if !strings.HasPrefix(line, " ") {
			continue // Only the flags are indented.
		}
		match := flagLine.FindStringSubmatch(strings.TrimRight(line, "\n"))
		if match == nil {
			return nil, fmt.Errorf("cannot read this line of the help: %q", line)
		}
		name, valueType, text, value := match[1], match[2], match[3], match[4]
		rows = append(rows, row{
			Name:    name,
			Default: cmp.Or(notes[name].Default, formatDefault(name, valueType, value)),
			Meaning: strings.TrimSpace(markdownEscaper.Replace(text) + " " + notes[name].More),
		})
	}
	for name := range notes {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.Name == name }) {
			return nil, fmt.Errorf("notes.yaml has a note on --%s, which is no flag", name)
		}
	}
	return rows, nil
}

// zeroUnits matches the units that Go prints at the end of a round duration, as in 1h0m0s.
var zeroUnits = regexp.MustCompile(`([hm])(?:0m)?0s$`)

// formatDefault writes a default as a person would give it. pflag prints no type for a boolean, and no default for false.
func formatDefault(name, valueType, value string) string {
	value = strings.Trim(value, `"[]`)
	switch {
	case valueType == "":
		value = cmp.Or(value, "false")
	case value == "":
		return ""
	case valueType == "duration":
		value = zeroUnits.ReplaceAllString(value, "$1")
	case strings.HasSuffix(name, "-bytes"):
		size, _ := strconv.ParseInt(value, 10, 64)
		if size > 0 && size%(1<<30) == 0 {
			return fmt.Sprintf("%d GiB", size>>30)
		}
		if size > 0 && size%(1<<20) == 0 {
			return fmt.Sprintf("%d MiB", size>>20)
		}
	}
	return "`" + value + "`"
}
