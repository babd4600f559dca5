package doctor

import (
	"fmt"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// Report is the result of an examination. Each of its texts is one line, with no terminal escape in it.
type Report struct {
	// Level is the worst of all the findings, those of the objects included.
	Level    Level     `json:"level"`
	Findings []Finding `json:"findings"`
	Objects  []Object  `json:"objects"`
}

// Level says how bad a finding is.
type Level string

// The levels.
const (
	OK Level = "OK"
	// Warning is for what works, but perhaps not as its user expects.
	Warning Level = "Warning"
	// Unchecked is for a check that could not be made.
	Unchecked Level = "Unchecked"
	// Failure is for what will not work.
	Failure Level = "Failure"
)

// levels go from the best to the worst.
var levels = []Level{OK, Warning, Unchecked, Failure}

// Check is what a finding is about.
type Check string

// The checks.
const (
	Controller        Check = "Controller"
	CRDs              Check = "CRDs"
	Roles             Check = "Roles"
	Temporal          Check = "Temporal"
	Pools             Check = "Pools"
	Tools             Check = "Tools"
	Sandbox           Check = "Sandbox"
	Artifacts         Check = "Artifacts"
	Archive           Check = "Archive"
	ReplacedOperators Check = "ReplacedOperators"
	Objects           Check = "Objects"
)

// Finding is one result of a check.
type Finding struct {
	Check Check `json:"check"`
	Level Level `json:"level"`
	// Message says what was found, and what will not work because of it.
	Message string `json:"message"`
	// Fix says how to mend that. It is empty where the message is the controller's own, which says both.
	Fix string `json:"fix,omitempty"`
}

// Object is what would become of one object.
type Object struct {
	contract.ObjectRef

	// Level is the worst of its findings.
	Level Level `json:"level"`
	// Migrated says that Holdfast has taken the object on. Otherwise it is new, or still the replaced operator's.
	Migrated bool   `json:"migrated"`
	Pool     string `json:"pool,omitempty"`
	// Site is where it would run, and why. It is nil if the object cannot run anywhere.
	Site *contract.Site `json:"site,omitempty"`
	// Where is Site as a sentence.
	Where string `json:"where,omitempty"`
	// Image is one that the object names for its runs. Its tools are not checked, since that would take a pod.
	Image    string    `json:"image,omitempty"`
	Findings []Finding `json:"findings"`
}

// note makes a finding. Its values may be anybody's text.
func (c Check) note(level Level, format string, args ...any) Finding {
	return Finding{Check: c, Level: level, Message: plain(fmt.Sprintf(format, args...))}
}

// fix returns the finding with its remedy.
func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = plain(fmt.Sprintf(format, args...))
	return f
}

const maxText = 4096

func plain(text string) string {
	return contract.Clip(strings.Join(strings.Fields(mask.Plain(text)), " "), maxText)
}

// clause makes a text fit to go before a sentence's own full stop.
func clause(text string) string { return strings.TrimRight(text, ". \n") }

func worst(findings []Finding) Level {
	level := OK
	for _, f := range findings {
		if slices.Index(levels, f.Level) > slices.Index(levels, level) {
			level = f.Level
		}
	}
	return level
}
