package failure

import (
	"regexp"
	"slices"
	"strings"
)

// maxInstall leaves room in a message for the error of an operation that went on without the install.
const maxInstall = 2048

var (
	// chatter matches what installers print whether or not they fail, and npm's pointer to a log that is gone with the run.
	chatter = regexp.MustCompile(`(?i)^\s*(warn|npm (warn|notice)|npm (error|ERR!)( \d+$|$| A complete log)|\[notice\]|info |go: (downloading|finding)|` +
		`Progress: |Resolved \d+ packages|Download(ing|ed) \S+( \(\S+\))?$|Creating virtual|Using CPython|Installing dependencies\.\.\.|➤ YN0000|\(node:\d+\)|\(Use .node --trace)`)
	// complaint matches the line that says what went wrong, and detail npm's lines before it, which do not.
	complaint = regexp.MustCompile(`(?i)^\W*(npm )?(error|ERR[!_]|YN00(0[13-9]|[1-5]\d))|^\s*×`)
	detail    = regexp.MustCompile(`^npm (error|ERR!) (code|errno|syscall|path) `)
	// refusal matches what pip only warns of, before it says that it has found no such package.
	refusal = regexp.MustCompile(`^(WARNING: (40[13] Error|Retrying .*total=0)|Could not fetch URL)`)
)

// OfInstall is the package manager's own error, or else the CLI's. It is empty if neither has one.
func OfInstall(stdout, stderr string) string {
	// The CLI ends with an exit status, or repeats what the package manager has said.
	stderr, ofCLI, _ := strings.Cut("\n"+stderr, "\nerror: installing ")
	lines := said(stderr)
	// Yarn 2 and later report on stdout.
	if printed := said(stdout); len(lines) == 0 && slices.ContainsFunc(printed, complaint.MatchString) {
		lines = printed
	}
	switch {
	case strings.HasPrefix(ofCLI, "`packages`"):
		return clipped(said("installing " + ofCLI + "\n" + stderr))
	case len(lines) == 0 && ofCLI != "":
		return clipped(said(strings.TrimPrefix(ofCLI, "dependencies: ")))
	case len(lines) == 0:
		return ""
	}

	// A script's own exception says more than the package manager's word that it failed.
	cause := slices.IndexFunc(lines, func(line string) bool { return thrown.MatchString(strings.TrimPrefix(line, "npm error ")) })
	if cause < 0 {
		cause = slices.IndexFunc(lines, func(line string) bool {
			return refusal.MatchString(line) || complaint.MatchString(line) && !detail.MatchString(line)
		})
	}
	if cause < 0 {
		lines, cause = last(lines), 0
	}
	rest := first(lines[cause:])
	if len(rest) > 1 && indented(rest[1]) && !thrown.MatchString(rest[0]) {
		rest = joined(rest)
	}
	return clipped(slices.Concat(rest, last(lines[:cause])))
}

// said returns each line once, since installers try again, and leaves out the chatter.
func said(output string) (lines []string) {
	seen := map[string]bool{}
	for _, line := range linesOf(output) {
		if !seen[line] && (!chatter.MatchString(line) || refusal.MatchString(line)) {
			seen[line], lines = true, append(lines, line)
		}
	}
	return lines
}

func clipped(lines []string) string {
	size := 0
	for i, line := range lines {
		if size += len(line) + 1; size > maxInstall && i > 0 {
			lines = lines[:i]
			break
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
