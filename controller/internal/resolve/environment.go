package resolve

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// maxVariable is what Linux allows one environment variable, name included.
	maxVariable = 128<<10 - 2
	// maxEnvironment is for all variables together. Linux allows a quarter of the stack's limit,
	// usually 2 MiB, and the rest is left for the worker's own variables and the arguments.
	maxEnvironment = 1792 << 10
	// variableOverhead is the equals sign, the NUL and the pointer.
	variableOverhead = 10
)

// checkEnv refuses variables that no process could be given, or that kindsCheck forbids.
func checkEnv(bindings []snapshot.Binding, kindsCheck func(name string) error) error {
	sizes := map[string]int{}
	for _, b := range bindings {
		if b.Scope != "" {
			continue // A binding with a scope is a setting of the engine's, and no variable.
		}
		for _, name := range slices.Sorted(maps.Keys(b.Values)) {
			if err := checkVariable(name, b.Values[name], kindsCheck); err != nil {
				return contract.Problemf(contract.ReasonSpecInvalid, "%s: the variable %q %v.", b.Field, name, err)
			}
			sizes[name] = len(name) + len(b.Values[name]) + variableOverhead
		}
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	if total > maxEnvironment {
		return contract.Problemf(contract.ReasonSpecInvalid,
			"The %d environment variables are %d bytes together, and a process can be given at most %d. "+
				"Pass the large values as files or as config.", len(sizes), total, maxEnvironment)
	}
	return nil
}

func checkVariable(name, value string, kindsCheck func(name string) error) error {
	switch {
	case name == "" || strings.ContainsAny(name, "=\x00"):
		return errors.New("is not a valid name")
	case strings.Contains(value, "\x00"):
		return errors.New("holds a NUL byte; store it in base64")
	case len(name)+len(value) > maxVariable:
		return errors.New("is over 128 KiB, the most that a variable can hold")
	case kindsCheck != nil:
		return kindsCheck(name)
	}
	return nil
}
