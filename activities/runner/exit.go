package runner

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	maxMessage = 4096
	maxLogLine = 400
	// maxInterrupted keeps the status within its limits. Settling some shows the rest.
	maxInterrupted = 100
)

// verbatim lists the fields that leave a runner as they are. All other text is masked, so
// a new field is too. A program reads these, or they are stored only in a Secret.
var verbatim = map[reflect.Type][]string{
	reflect.TypeFor[Message]():                    {"Journal", "Advance"},
	reflect.TypeFor[Result]():                     {"WantedBackend", "Retained", "KeptSource"},
	reflect.TypeFor[contract.Result]():            {"Detail", "Verb", "Tool", "Locks", "Fetched", "Planned"},
	reflect.TypeFor[contract.Event]():             {"Detail"},
	reflect.TypeFor[contract.InterruptedCreate](): {"Type"},
	reflect.TypeFor[snapshot.Resource]():          {"Type"},
	reflect.TypeFor[snapshot.Output]():            {"Value", "Type"},
	// Its engine masks it, as it knows which parts are values.
	reflect.TypeFor[snapshot.PlanText](): {"JSON"},
}

// outgoing makes a message fit to leave the runner. It is cut only after masking, since half a secret would not match.
func outgoing(masker *mask.Masker, message Message) []Message {
	out := message
	hide(masker, reflect.ValueOf(&out).Elem())
	switch {
	case out.Log != "":
		return logLines(out.Log)
	case out.Progress != nil:
		clipAll(out.Progress.Active)
	case out.Result != nil:
		if survey := message.Result.State; survey != nil {
			out.Result.State.Interrupted = out.Result.State.Interrupted[:min(len(survey.Interrupted), maxInterrupted)]
			tellApart(out.Result.State.Interrupted, survey.Interrupted)
		}
		out.Result.clip()
	}
	return []Message{out}
}

// hide masks all the text within a value. It copies what the value refers to, which an engine may still be using.
func hide(masker *mask.Masker, v reflect.Value) {
	if v.IsZero() {
		return
	}
	hidden := func(original reflect.Value) reflect.Value {
		copied := reflect.New(original.Type()).Elem()
		copied.Set(original)
		hide(masker, copied)
		return copied
	}
	switch t := v.Type(); {
	case t == reflect.TypeFor[string](): // A type of its own, such as a Reason, is one of our constants.
		v.SetString(masker.Clean(v.String()))
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(masker.HideOutput(v.Bytes()))
	case t.Kind() == reflect.Pointer:
		v.Set(hidden(v.Elem()).Addr())
	case t.Kind() == reflect.Interface:
		v.Set(hidden(v.Elem()))
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		for i := range v.Len() {
			hide(masker, v.Index(i))
		}
	case t.Kind() == reflect.Map: // Its keys are names that a spec refers to.
		copied := reflect.MakeMapWithSize(t, v.Len())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, hidden(value))
		}
		v.Set(copied)
	case t.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !slices.Contains(verbatim[t], field.Name) {
				hide(masker, value)
			}
		}
	}
}

func logLines(text string) (lines []Message) {
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \t\n"); line != "" {
			lines = append(lines, Message{Log: contract.Clip(line, maxLogLine)})
		}
	}
	return lines
}

func (r *Result) clip() {
	r.Message, r.Leftovers = contract.Clip(r.Message, maxMessage), contract.Clip(r.Leftovers, maxMessage)
	for i, event := range r.Events {
		r.Events[i].Message = contract.Clip(event.Message, maxMessage)
	}
	if r.Drift != nil {
		clipAll(r.Drift.Resources)
	}
	if plan := r.PlanText; plan != nil {
		const withNotice = engine.MaxPlanText + 512
		plan.Text, plan.Outline = contract.Clip(plan.Text, withNotice), contract.Clip(plan.Outline, withNotice)
	}
}

func clipAll(names []string) {
	for i, name := range names {
		names[i] = contract.Clip(name, maxLogLine)
	}
}
