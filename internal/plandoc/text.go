package plandoc

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
)

// signs begin the heading of a change in a plan's text. They are Terraform's, where that has one.
var signs = map[Action]string{Create: "+", Update: "~", Replace: "-/+", Delete: "-", Import: "<-", Forget: ".", Move: "->"}

// Destructive reports whether the change loses a resource, or the state's hold on it.
func (c Change) Destructive() bool {
	return c.Action == Delete || c.Action == Replace || c.Action == Forget
}

// Outline lists the plan's actions and warnings, one a line. It has no values, so it can be shown to those who may not
// see them.
func (d *Document) Outline() string {
	var p page
	for _, c := range d.Changes {
		p.line(c.title())
	}
	for _, c := range d.Outputs {
		p.line(string(c.Action), " output.", c.Label())
	}
	for _, note := range d.Notes {
		p.line("Note: ", note)
	}
	if d.Counts() == (contract.Counts{}) {
		p.line("No changes.")
	}
	for _, w := range d.Warnings {
		p.line(w.title())
	}
	if unlisted := d.Omitted.unlisted(); unlisted != "" {
		p.line(unlisted)
	}
	return p.String()
}

// Text is the plan as a diff for people to read. What matters most comes last, where a terminal leaves it in sight.
func (d *Document) Text() string {
	var p page
	for _, c := range d.Changes {
		p.paragraph(signs[c.Action], " ", c.title())
		p.resource(c)
	}
	if len(d.Outputs) > 0 {
		p.paragraph("Outputs:")
		p.outputs(d.Outputs)
	}
	for _, note := range d.Notes {
		p.paragraph("Note: ", note)
	}
	for _, w := range d.Warnings {
		p.paragraph(w.title())
		if w.Location != "" {
			p.line(indentation, "at ", w.Location)
		}
		for line := range strings.Lines(strings.TrimSpace(w.Detail)) {
			p.line(indentation, "| ", strings.TrimRight(line, "\r\n"))
		}
	}
	if slices.ContainsFunc(d.Changes, Change.Destructive) {
		p.paragraph("Destructive changes:")
		for _, c := range d.Changes {
			if c.Destructive() {
				p.line(indentation, signs[c.Action], " ", c.title())
			}
		}
	}
	if d.Omitted.Values {
		p.paragraph("Some values are left out, as the plan is too large.")
	}
	if unlisted := d.Omitted.unlisted(); unlisted != "" {
		p.paragraph(unlisted)
	}
	p.paragraph("Total: ", d.Counts().String(), d.warningTotals(), ".")
	return p.String()
}

func (d *Document) warningTotals() (totals string) {
	failed := 0
	for _, w := range d.Warnings {
		if w.FailedCheck {
			failed++
		}
	}
	if failed > 0 {
		totals += "; " + count(failed, "failed check")
	}
	if others := len(d.Warnings) + d.Omitted.Warnings - failed; others > 0 {
		totals += "; " + count(others, "warning")
	}
	return totals
}

// title says what a resource undergoes, and has no value.
func (c Change) title() string {
	title := string(c.Action) + " " + c.Label()
	if !strings.Contains(c.Label(), c.Type) {
		title = string(c.Action) + " " + c.Type + " " + c.Label()
	}
	var remarks []string
	if c.Conditional {
		remarks = append(remarks, "perhaps: only the apply will tell")
	}
	if c.KeepsOld {
		remarks = append(remarks, "keeps the old one in the cloud")
	}
	if c.Vanished {
		remarks = append(remarks, "gone from the cloud")
	} else if c.Action == Forget {
		remarks = append(remarks, "stays in the cloud")
	}
	if c.Importing && c.Action != Import {
		remarks = append(remarks, "imported")
	}
	if c.PreviousAddress != "" {
		remarks = append(remarks, "moved from "+c.PreviousAddress)
	}
	if remarks != nil {
		title += " (" + strings.Join(remarks, "; ") + ")"
	}
	return title
}

// title names the warning, and has no value.
func (w Warning) title() string {
	title := "Warning: "
	if w.FailedCheck {
		title = "Failed check: "
	}
	if w.Address != "" {
		title += w.Address + ": "
	}
	return title + cmp.Or(w.Summary, "no summary")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// indentation is one level of nesting.
const indentation = "    "

// page collects the lines of a text. Each line begins with words or a sign of ours, and a user's text cannot end it.
type page struct{ strings.Builder }

// line writes one line. Characters that do not print, but for tabs, are spelled out as in a Go string.
func (p *page) line(parts ...string) {
	for _, part := range parts {
		for _, r := range part {
			if r == '\t' || strconv.IsPrint(r) {
				p.WriteRune(r)
			} else {
				p.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
			}
		}
	}
	p.WriteByte('\n')
}

// paragraph writes a line that is set apart from what came before.
func (p *page) paragraph(parts ...string) {
	if p.Len() > 0 {
		p.line()
	}
	p.line(parts...)
}
