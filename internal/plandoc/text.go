package plandoc

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Outline lists the plan's actions, one a line. It has no values, so it can be shown to those who may not see them.
func (d *Document) Outline() string {
	var text strings.Builder
	for _, c := range d.Changes {
		fmt.Fprintln(&text, c.Action, c.Label())
	}
	for _, c := range d.Outputs {
		fmt.Fprintln(&text, c.Action, "output."+c.Label())
	}
	return text.String()
}

// Text is the plan as people read it.
func (d *Document) Text() string {
	text, _ := json.MarshalIndent(d, "", "  ") // A document always encodes.
	return string(text)
}
