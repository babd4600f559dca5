// Package e2e tests Holdfast as its users meet it.
package e2e

import (
	"testing"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
)

func TestMain(m *testing.M) { harness.MainWithKMS(m) }

type (
	spec   = pulumiv1.StackSpec
	things = harness.Things
)

// quickRetry spares a test the ten seconds before a retry.
func quickRetry(s *spec) { s.RetryMaxBackoffDurationSeconds = 1 }

func fromGit(url, branch string) func(*spec) {
	return func(s *spec) { s.ProgramRef, s.ProjectRepo, s.Branch = nil, url, branch }
}

func needs(names ...string) func(*spec) {
	return func(s *spec) {
		for _, name := range names {
			s.Prerequisites = append(s.Prerequisites, pulumiv1.PrerequisiteRef{Name: name})
		}
	}
}
