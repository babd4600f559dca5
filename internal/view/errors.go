package view

import (
	"errors"
	"fmt"
)

// Error says why a read or a request cannot succeed. Errors of Kubernetes are returned as they are, not as an Error.
type Error struct {
	Code Code
	// Message names no command, so that any front end can show it.
	Message string
	// Remedy is the action that would help, or zero if there is none.
	Remedy Action
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error.
func Errorf(code Code, remedy Action, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

// CodeOf returns the code of the Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Code tells one Error from another. Package request adds codes of its own.
type Code string

// The codes of reads.
const (
	UnknownKind   Code = "UnknownKind"
	Ambiguous     Code = "Ambiguous"
	NotInstalled  Code = "NotInstalled"
	NoPlan        Code = "NoPlan"
	PlanNotStored Code = "PlanNotStored"
	PlanTextGone  Code = "PlanTextGone"
	// PlanReplaced means that the stored text is already that of a newer plan than the object that was read shows.
	PlanReplaced  Code = "PlanReplaced"
	NoStateCopy   Code = "NoStateCopy"
	NoSuchRollout Code = "NoSuchRollout"
	NoSuchTarget  Code = "NoSuchTarget"
	NothingToUndo Code = "NothingToUndo"
	NoSuchRun     Code = "NoSuchRun"
	NoLog         Code = "NoLog"
	LogsForbidden Code = "LogsForbidden"
	NoSuchOutput  Code = "NoSuchOutput"
)

// NotFoundError says that Find found no object.
type NotFoundError struct {
	Namespace, Name string
	// Denied has an error for each kind that the user may not read. The object may be of one of those kinds.
	Denied []error
}

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("%s was not found in namespace %s", e.Name, e.Namespace)
}
