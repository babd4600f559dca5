package cloudformation

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/plandoc"
)

// AWS's stand-ins within values.
const (
	knownAfterApply    = "{{changeSet:KNOWN_AFTER_APPLY}}"
	unresolvedFunction = "{{IntrinsicFunction:"
	noEchoMask         = "****"
)

// readValues gives a listing's entries the values that AWS has for them. It hides none that only a template shows to be
// secret.
func (e *cfnEngine) readValues(ctx context.Context, l *listing) error {
	request := &cfn.DescribeChangeSetInput{ChangeSetName: &l.changeSet, IncludePropertyValues: new(true)}
	valued, err := e.describeChanges(ctx, request, l.prefix)
	if err != nil {
		return err
	}
	for _, listed := range l.entries {
		i := slices.IndexFunc(valued.entries, func(other *entry) bool { return other.address == listed.address })
		if i < 0 {
			continue
		}
		with := valued.entries[i]
		// The runner would mask a known secret, but not the value that it replaces, which is likely its predecessor.
		known := func(text string) bool { return with.BeforeContext != nil && e.job.Observer.Masker().Hide(text) != text }
		listed.before, listed.after = decodeValues(with.BeforeContext, known), decodeValues(with.AfterContext, known)
		listed.Details = append(listed.Details, with.Details...)
		listed.reconcileValues()
	}
	return nil
}

func decodeValues(encoded *string, secret func(string) bool) plandoc.Value {
	decoded, err := engine.DecodeJSON([]byte(aws.ToString(encoded)))
	if err != nil {
		return plandoc.Value{}
	}
	return interpret(plandoc.FromJSON(decoded), secret)
}

// interpret turns the strings that stand for something unknown or secret into that.
func interpret(v plandoc.Value, secret func(string) bool) plandoc.Value {
	switch text := v.Text; {
	case strings.Contains(text, knownAfterApply), strings.Contains(text, unresolvedFunction):
		return unknown
	case strings.Contains(text, noEchoMask), strings.Contains(text, dynamicReference), secret(text):
		return v.Concealed()
	}
	for i, item := range v.Items {
		v.Items[i] = interpret(item, secret)
	}
	for key, field := range v.Fields {
		v.Fields[key] = interpret(field, secret)
	}
	return v
}

// reconcileValues makes the values agree with the entry's details.
func (en *entry) reconcileValues() {
	before, after := en.before.Fields[properties].Fields, en.after.Fields[properties].Fields
	if after == nil {
		return
	}
	for _, t := range en.targets() {
		if t.dynamic && t.property != "" && before[t.property].Equal(after[t.property]) {
			after[t.property] = unknown
		}
	}
	if en.ResourceDriftStatus != "" {
		// These are read from the cloud, and so have properties that no template sets and the update leaves alone.
		maps.DeleteFunc(before, func(name string, _ plandoc.Value) bool {
			return after[name].IsZero() && !en.changesPath(plandoc.Path(properties).Field(name))
		})
	}
}
