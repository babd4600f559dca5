package tofu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine/tofu/internal/failure"
)

// maxErrors is how many bytes of a command's errors are kept for its message. The log has them all.
const maxErrors = 256 << 10

// message is one line of what a command prints under -json.
type message struct {
	Text       string            `json:"@message"`
	Type       string            `json:"type"`
	Diagnostic tfjson.Diagnostic `json:"diagnostic"`
	// Hook is work on a resource, and Change what a plan would do to one.
	Hook   resourceEvent `json:"hook"`
	Change resourceEvent `json:"change"`
}

type resourceEvent struct {
	Resource struct {
		Address string `json:"addr"`
	} `json:"resource"`
	Action string `json:"action"`
	ID     string `json:"id_value"`
	// Output is a line that a provisioner has printed.
	Output string `json:"output"`
}

// output logs one command's stdout line by line, and keeps its errors.
type output struct {
	log io.Writer
	// withheld and hide are the cli's. Each of the three may be nil.
	withheld  io.Writer
	hide      func(string) string
	onMessage func(message)

	// general has the errors that belong to no part of the module. The others may quote another stack's lock.
	errors, general strings.Builder
	provisioners    failure.Provisioners
	last            message
}

func (o *output) add(line string) {
	var m message
	if json.Unmarshal([]byte(line), &m) != nil {
		m.Text = line
	}
	log, text := o.log, m.Text
	switch {
	case m.Diagnostic.Severity == tfjson.DiagnosticSeverityError:
		log, text = cmp.Or(o.withheld, log), "Error: "+o.keepError(m.Diagnostic)
	case m.Diagnostic.Severity == tfjson.DiagnosticSeverityWarning:
		log, text = cmp.Or(o.withheld, log), "Warning: "+describe(m.Diagnostic)
	case m.Type == "provision_complete":
		o.provisioners.Succeeded(m.Hook.Resource.Address)
	case m.Type == "provision_progress":
		o.provisioners.Printed(m.Hook.Resource.Address, m.Hook.Output)
		if o.last.Type == m.Type && o.last.Hook.Resource == m.Hook.Resource {
			// The address is left out: between the lines of a wrapped secret, it would keep the masker from finding that.
			text = "    " + m.Hook.Output
		}
	}
	if o.hide != nil {
		text = o.hide(text)
	}
	_, _ = fmt.Fprintln(log, text)
	o.last = m
	if o.onMessage != nil {
		o.onMessage(m)
	}
}

// keepError notes an error for the command's message, and returns it for the log, which already has a provisioner's output.
func (o *output) keepError(d tfjson.Diagnostic) string {
	whole := describe(d)
	text := o.provisioners.Abridge(d.Address, whole)
	if o.errors.Len() >= maxErrors {
		return text
	}
	if text == whole {
		o.errors.WriteString(failure.Abridge(whole) + "\n")
	} else {
		o.errors.WriteString(text + "\n")
	}
	if d.Address == "" && d.Range == nil {
		o.general.WriteString(whole + "\n")
	}
	return text
}
