package query

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// The reasons for which a question has no answer. Test for them with errors.Is.
var (
	ErrNoArchive   = errors.New("this installation has no archive")
	ErrArchiveDown = errors.New("the archive cannot be read")
	ErrNotFound    = errors.New("not found")
	ErrForbidden   = errors.New("forbidden")
	ErrNoAnswer    = errors.New("the controller did not answer")
	// ErrFailed stands for every other reason, such as a question that the controller refuses.
	ErrFailed = errors.New("the query failed")
)

// Error says why a question has no answer. Any other error of Kubernetes is returned as it is.
type Error struct {
	// Reason is one of this package's Err values.
	Reason error
	// Message is a clause for people. For ErrForbidden it names the missing right.
	Message string
}

func (e *Error) Error() string { return cmp.Or(e.Message, e.Reason.Error()) }
func (e *Error) Unwrap() error { return e.Reason }

func unanswered(status holdfastv1.StackQueryStatus) error {
	reasons := map[holdfastv1.QueryResult]error{
		holdfastv1.QueryNoArchive: ErrNoArchive, holdfastv1.QueryArchiveDown: ErrArchiveDown, holdfastv1.QueryNotFound: ErrNotFound,
	}
	return &Error{Reason: cmp.Or(reasons[status.Result], ErrFailed), Message: status.Message}
}

func (c Client) explainCreate(err error) error {
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return &Error{Reason: ErrFailed, Message: fmt.Sprintf("the namespace %s is being deleted, so it takes no StackQuery", c.Namespace)}
	case apierrors.IsNotFound(err):
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
			if details := status.ErrStatus.Details; details != nil && details.Kind == "namespaces" {
				return &Error{Reason: ErrNotFound, Message: fmt.Sprintf("the namespace %s does not exist", c.Namespace)}
			}
		}
		return &Error{Reason: ErrNoArchive, Message: "the cluster does not serve the kind StackQuery"}
	}
	return c.explainForbidden(err, "create", Resource.GroupResource())
}

// explainForbidden names the right that is missing, if that is what err says. Quotas and admission policies forbid too,
// and their own words are kept.
func (c Client) explainForbidden(err error, verb string, resource schema.GroupResource) error {
	switch {
	case !apierrors.IsForbidden(err):
		return err
	case !deniedByRole.MatchString(err.Error()):
		return &Error{Reason: ErrForbidden, Message: err.Error()}
	}
	return &Error{Reason: ErrForbidden, Message: fmt.Sprintf("you lack the right to %s %s in the namespace %s", verb, resource, c.Namespace)}
}

var deniedByRole = regexp.MustCompile(`cannot \w+ resource`)
