package pulumi

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
)

const thingURN = "urn:pulumi:dev::app::cloud:index:Thing::subnet"

func diagnostic(severity, urn, message string) apitype.EngineEvent {
	return apitype.EngineEvent{DiagnosticEvent: &apitype.DiagnosticEvent{Severity: severity, URN: urn, Message: message + "\n"}}
}

func onStderr(text string) (lines []apitype.EngineEvent) {
	for line := range strings.Lines(text) {
		lines = append(lines, diagnostic("info#err", "", line))
	}
	return lines
}

// failAfter is the error of a command that streamed the events, printed stderr and failed.
func failAfter(t *testing.T, stderr string, streamed ...apitype.EngineEvent) error {
	s := newStream(&observer{})
	for _, event := range streamed {
		s.events <- events.EngineEvent{EngineEvent: event}
	}
	err := s.finish(classify(exec.Command("false").Run(), stderr))
	require.Error(t, err)
	return err
}

func TestAFailureStartsWithItsCause(t *testing.T) {
	frames := strings.Repeat("    at load (node:internal/loader:1:1)\n", 200)
	violation := func(level, message string) apitype.EngineEvent {
		return apitype.EngineEvent{PolicyEvent: &apitype.PolicyEvent{
			ResourceURN: thingURN, PolicyName: "private", PolicyPackName: "acme", EnforcementLevel: level, Message: "<{%fg 5%}>" + message + "<{%reset%}>\n",
		}}
	}
	for name, test := range map[string]struct {
		events       []apitype.EngineEvent
		stderr       string
		first, later string
	}{
		"an exception in Node": {
			events: []apitype.EngineEvent{diagnostic("error", "", "Running program '/app' failed with an unhandled exception:\nError: no region\n"+frames)},
			first:  "Error: no region", later: "at load",
		},
		"a syntax error in Node": {
			events: []apitype.EngineEvent{diagnostic("error", "", "Running program '/app' failed with an unhandled exception:\n/app/index.js:1\nlet = ;\n      ^\nSyntaxError: Unexpected token\n"+frames)},
			first:  "SyntaxError: Unexpected token", later: "index.js:1",
		},
		"a program's last output": {
			events: append(onStderr("starting\nREGION must be set\n"), diagnostic("error", "", "an unhandled error occurred: program exited with non-zero exit code: 1")),
			first:  "an unhandled error occurred: program exited with non-zero exit code: 1, after: REGION must be set", later: "starting",
		},
		"a type error": {
			events: []apitype.EngineEvent{diagnostic("error", "", "Running program '/app' failed with an unhandled exception:\nTSError: Unable to compile:\nindex.ts(1,7): error TS2322")},
			first:  "TSError: Unable to compile: index.ts(1,7): error TS2322",
		},
		"chained exceptions in Python": {
			events: []apitype.EngineEvent{diagnostic("error", "", "Program failed with an unhandled exception:\nTraceback (most recent call last):\n  File \"a.py\"\nKeyError: 'a'\n\n"+
				"During handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n"+frames+"  File \"last.py\"\nValueError: no region")},
			first: "ValueError: no region", later: "last.py",
		},
		"a provider that cannot start": {
			events: append(onStderr(frames+"  throw err;\nError: Cannot find module 'a'\n"+frames), diagnostic("info#err", "", "Node.js v20")),
			stderr: "error: could not load provider: could not read plugin [/bin/p]: EOF\n",
			first:  "Error: Cannot find module 'a'", later: "could not load provider",
		},
		"errors of Go's compiler": {
			events: append(onStderr("# app\n./main.go:2:14: undefined: x\n./main.go:2:19: undefined: y\n"), diagnostic("error", "", "error in compiling Go: exit status 1")),
			first:  "./main.go:2:14: undefined: x", later: "undefined: y",
		},
		"the CLI's error after a runtime's noise": {
			events: onStderr("(node:1) DeprecationWarning: punycode\nError: a retry that the program logged\n"), stderr: "error: no changes were expected but changes occurred\n",
			first: "no changes were expected but changes occurred", later: "a retry",
		},
		"a policy": {
			events: []apitype.EngineEvent{violation("advisory", "Add a tag."), violation("mandatory", "It is public."), diagnostic("error", "", "preview failed")},
			first:  "cloud:index:Thing subnet: violates the policy private of acme: It is public.",
		},
		"a provider's list of errors": {
			events: []apitype.EngineEvent{diagnostic("error", thingURN, "1 error occurred:\n\t* access denied")},
			first:  "cloud:index:Thing subnet: 1 error occurred: * access denied",
		},
		"nothing at all": {first: "pulumi ended with exit status 1"},
	} {
		t.Run(name, func(t *testing.T) {
			message := failAfter(t, test.stderr, test.events...).Error()
			first, rest, _ := strings.Cut(message, "\n")
			assert.Equal(t, test.first, strings.TrimSpace(first))
			assert.Contains(t, rest, test.later)
			assert.Less(t, len(message), 2048)
		})
	}
}

func TestAStepBeyondThePlan(t *testing.T) {
	refused := diagnostic("error", thingURN, "create is not allowed by the plan: no steps were expected for this resource")
	err := failAfter(t, "", refused, diagnostic("info#err", "", "KeyboardInterrupt"), diagnostic("error", "", "Program failed with an unhandled exception:\nKeyboardInterrupt"))
	assert.ErrorIs(t, err, engine.ErrBeyondPlan)
	assert.ErrorContains(t, err, "create cloud:index:Thing subnet")
	assert.NotContains(t, err.Error(), "KeyboardInterrupt")

	err = failAfter(t, "", refused, diagnostic("error", thingURN+"2", "access denied"), apitype.EngineEvent{ResOpFailedEvent: &apitype.ResOpFailedEvent{}})
	assert.NotErrorIs(t, err, engine.ErrBeyondPlan, "another plan would not mend the other failure")
	assert.ErrorContains(t, err, "access denied")
}
