package report

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	maxMessage = 4096
	maxName    = 400
	// maxInterrupted keeps the status within its limits. Further creates show once some of these are settled.
	maxInterrupted = 100
)

// verbatim lists the fields that leave a runner unmasked, because a program reads them or they are stored only in a
// Secret. All other text is masked, so a new field is masked too.
var verbatim = map[reflect.Type][]string{
	reflect.TypeFor[runnerapi.Message]():          {"Journal", "Advance"},
	reflect.TypeFor[runnerapi.Step]():             {"Action"},
	reflect.TypeFor[runnerapi.Result]():           {"WantedBackend", "Retained", "KeptSource", "SavedPlan"},
	reflect.TypeFor[contract.Result]():            {"Detail", "Verb", "Tool", "Memo", "Locks", "Fetched", "Planned"},
	reflect.TypeFor[contract.Tool]():              {"Name", "Product", "Version"},
	reflect.TypeFor[contract.Event]():             {"Detail"},
	reflect.TypeFor[contract.InterruptedCreate](): {"Type"},
	reflect.TypeFor[snapshot.Resource]():          {"Type"},
	reflect.TypeFor[snapshot.Output]():            {"Value", "Type"},
	// The engine masks a plan's JSON itself, as only it knows which parts are values.
	reflect.TypeFor[snapshot.Plan](): {"JSON"},
}

// outgoing masks a message and limits its size. Text is cut only after masking, since half a secret would not match.
func outgoing(masker *mask.Masker, message runnerapi.Message) runnerapi.Message {
	out := message
	maskAll(masker, reflect.ValueOf(&out).Elem())
	switch {
	case out.Stage != nil:
		out.Stage.Description = contract.Clip(out.Stage.Description, maxName)
	case out.Step != nil:
		out.Step.Resource = contract.Clip(out.Step.Resource, maxName)
	case out.Result != nil:
		if state := message.Result.State; state != nil {
			out.Result.State.Interrupted = out.Result.State.Interrupted[:min(len(state.Interrupted), maxInterrupted)]
			tellApart(out.Result.State.Interrupted, state.Interrupted)
		}
		clipResult(out.Result)
	}
	return out
}

// maskAll masks all the text within a value. It copies what the value refers to, which an engine may still be using.
func maskAll(masker *mask.Masker, v reflect.Value) {
	if v.IsZero() {
		return
	}
	maskedCopy := func(original reflect.Value) reflect.Value {
		copied := reflect.New(original.Type()).Elem()
		copied.Set(original)
		maskAll(masker, copied)
		return copied
	}
	switch t := v.Type(); {
	case t == reflect.TypeFor[string](): // A named string type, such as Reason, only ever has constants for values.
		v.SetString(masker.Clean(v.String()))
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(masker.HideOutput(v.Bytes()))
	case t == reflect.TypeFor[*plandoc.Document]():
		document, _ := reflect.TypeAssert[*plandoc.Document](v)
		v.Set(reflect.ValueOf(document.Masked(masker)))
	case t.Kind() == reflect.Pointer:
		v.Set(maskedCopy(v.Elem()).Addr())
	case t.Kind() == reflect.Interface:
		v.Set(maskedCopy(v.Elem()))
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		for i := range v.Len() {
			maskAll(masker, v.Index(i))
		}
	case t.Kind() == reflect.Map: // The keys stay as they are: they are names that a spec refers to.
		copied := reflect.MakeMapWithSize(t, v.Len())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, maskedCopy(value))
		}
		v.Set(copied)
	case t.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !slices.Contains(verbatim[t], field.Name) {
				maskAll(masker, value)
			}
		}
	}
}

func clipResult(r *runnerapi.Result) {
	r.Message, r.Leftovers = abridge(r.Message), contract.Clip(r.Leftovers, maxMessage)
	for i, event := range r.Events {
		r.Events[i].Message = contract.Clip(event.Message, maxMessage)
	}
	if r.Drift != nil {
		clipAll(r.Drift.Resources)
		r.Drift.Unchecked = contract.Clip(r.Drift.Unchecked, maxName)
	}
}

func clipAll(names []string) {
	for i, name := range names {
		names[i] = contract.Clip(name, maxName)
	}
}

// abridge cuts the middle out of a long message. An engine says first what has failed, and a script says last why.
func abridge(message string) string {
	const (
		mark = "\n…\n"
		half = (maxMessage - len(mark)) / 2
	)
	if len(message) <= maxMessage {
		return message
	}
	start, end := message[:half], message[len(message)-half:]
	if i := strings.LastIndexByte(start, '\n'); i > half/2 {
		start = start[:i]
	}
	if i := strings.IndexByte(end, '\n'); i < half/2 {
		end = end[i+1:]
	}
	return strings.ToValidUTF8(start+mark+end, "")
}
