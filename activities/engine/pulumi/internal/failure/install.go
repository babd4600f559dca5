package failure

import (
	"regexp"
	"slices"
	"strings"
)

// maxInstall leaves room in a message for the error of an operation that went on without the install.
const maxInstall = 2048

var (
	// noise matches what installers print whether or not they fail, and npm's pointer to a log that vanishes with the run.
	noise = regexp.MustCompile(`(?i)^\s*(warn|npm (warn|notice)|npm (error|ERR!)( \d+$|$| A complete log)|\[notice\]|info |` +
		`go: (downloading|finding)|Progress: |Resolved \d+ packages|Download(ing|ed) \S+( \(\S+\))?$|Creating virtual|` +
		`Using CPython|Installing dependencies\.\.\.|➤ YN0000|\(node:\d+\)|\(Use .node --trace)`)
	// errorLine matches the line that says what went wrong.
	errorLine = regexp.MustCompile(`(?i)^\W*(npm )?(error|ERR[!_]|YN00(0[13-9]|[1-5]\d))|^\s*×`)
	// npmDetail matches the error lines that npm prints first, which do not give the cause.
	npmDetail = regexp.MustCompile(`^npm (error|ERR!) (code|errno|syscall|path) `)
	// pipFetchFailure matches a failure to reach an index. pip only warns of it, and then says that it found no such
	// package.
	pipFetchFailure = regexp.MustCompile(`^(WARNING: (40[13] Error|Retrying .*total=0)|Could not fetch URL)`)
)

// OfInstall returns the package manager's own error, or else the CLI's. It is empty if neither printed one.
func OfInstall(stdout, stderr string) string {
	// The CLI ends with an exit status, or repeats what the package manager has said.
	stderr, ofCLI, _ := strings.Cut("\n"+stderr, "\nerror: installing ")
	lines := relevantLines(stderr)
	// Yarn 2 and later report on stdout.
	if printed := relevantLines(stdout); len(lines) == 0 && slices.ContainsFunc(printed, errorLine.MatchString) {
		lines = printed
	}
	switch {
	case strings.HasPrefix(ofCLI, "`packages`"):
		return clipped(relevantLines("installing " + ofCLI + "\n" + stderr))
	case len(lines) == 0 && ofCLI != "":
		return clipped(relevantLines(strings.TrimPrefix(ofCLI, "dependencies: ")))
	case len(lines) == 0:
		return ""
	}

	// A script's own exception says more than the package manager's report that the script failed.
	cause := slices.IndexFunc(lines, func(line string) bool { return thrown.MatchString(strings.TrimPrefix(line, "npm error ")) })
	if cause < 0 {
		cause = slices.IndexFunc(lines, func(line string) bool {
			return pipFetchFailure.MatchString(line) || errorLine.MatchString(line) && !npmDetail.MatchString(line)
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

// relevantLines returns the output without its noise, and with each line only once, since installers retry.
func relevantLines(output string) (lines []string) {
	seen := map[string]bool{}
	for _, line := range linesOf(output) {
		if !seen[line] && (!noise.MatchString(line) || pipFetchFailure.MatchString(line)) {
			seen[line] = true
			lines = append(lines, line)
		}
	}
	return lines
}

// clipped joins as many whole lines as fit in maxInstall, and at least one.
func clipped(lines []string) string {
	size := 0
	for i, line := range lines {
		size += len(line) + 1
		if size > maxInstall && i > 0 {
			lines = lines[:i]
			break
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
