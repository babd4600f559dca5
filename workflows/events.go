package workflows

import (
	"fmt"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
)

// maxEvents bounds the events that are kept while the controller is away.
const maxEvents = 32

// ignore warns that a person's request had no effect.
func (m *memory) ignore(request, why string) {
	m.LastIgnored = request + ": " + why
	m.warn(contract.ReasonRequestIgnored, "Ignored %s.", m.LastIgnored)
}

func (m *memory) inform(reason contract.Reason, format string, args ...any) {
	m.emit(contract.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (m *memory) warn(reason contract.Reason, format string, args ...any) {
	m.emit(contract.Event{Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// emit queues events for the next report, and drops the oldest if there are too many.
func (m *memory) emit(events ...contract.Event) {
	all := slices.Concat(m.Events, events)
	for i := range all {
		all[i].Message = contract.Clip(all[i].Message, contract.MaxMessage)
	}
	m.Events = all[max(0, len(all)-maxEvents):]
}

func eventOf(result contract.Result, operation contract.Operation, warning bool) contract.Event {
	return contract.Event{Warning: warning, Reason: result.Reason, Detail: result.Detail, Operation: operation, Message: result.Message}
}
