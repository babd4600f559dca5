package cloudformation

import (
	"errors"
	"slices"
	"strings"

	smithy "github.com/aws/smithy-go"

	"holdfast.dev/holdfast/activities/engine"
)

// failed turns an unclassified error into a failed run. It keeps AWS's code and message, and drops the request's id,
// which would differ with every retry.
func failed(detail, what string, err error) error {
	if err == nil || engine.Classified(err) {
		return err
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return engine.Failed(detail, "%s: %s: %s", what, answer.ErrorCode(), answer.ErrorMessage())
	}
	return engine.Failed(detail, "%s: %v", what, err)
}

// refusedWith reports whether AWS has refused a call with one of these phrases, as the error's code or in a
// ValidationError's message.
func refusedWith(err error, phrases ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool {
		return answer.ErrorCode() == phrase || answer.ErrorCode() == "ValidationError" && strings.Contains(answer.ErrorMessage(), phrase)
	})
}
