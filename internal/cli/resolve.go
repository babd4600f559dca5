package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

func newResolve(a *app) *cobra.Command {
	var imports, discards []string
	cmd := &cobra.Command{
		Use:   "resolve NAME",
		Short: "List a stack's interrupted creates, or import or discard them",
		Long: `An interrupted create may exist in the cloud without being in the state. Look in
the cloud: import it if it is there, and discard it if it is not.

With no flag, list them. RESOURCE is the whole name as listed, or its last
part if no other has the same.`,
		Example: "  holdfast resolve app --import bucket=my-bucket-4f2a --discard queue",
	}
	cmd.Flags().StringArrayVar(&imports, "import", nil, "`RESOURCE=ID` of a cloud object to adopt; may be repeated")
	cmd.Flags().StringArrayVar(&discards, "discard", nil, "`RESOURCE` that is not in the cloud; may be repeated")
	planned := cmd.Flags().Bool("discard-planned", false, "discard every create that was not seen to begin, but those named by --import")
	wait := waitFlag(cmd, runWait)
	return a.withJSON(a.onObject(a.withYes(cmd), func(ctx context.Context, o *object, _ []string) error {
		if len(imports)+len(discards) == 0 && !*planned {
			return a.listInterrupted(o)
		}
		r, err := a.prepareResolve(ctx, o, imports, discards, *planned)
		if err != nil {
			return err
		}
		return a.send(ctx, o, r, *wait)
	}))
}

func (a *app) listInterrupted(o *object) error {
	creates := append([]holdfastv1.InterruptedCreate{}, o.Status.InterruptedCreates...)
	return a.show(items[holdfastv1.InterruptedCreate]{creates}, func() {
		if len(creates) == 0 {
			a.err.linef("%s has no interrupted creates.", shortName(o.ref))
		}
		var unseen []string
		for _, create := range creates {
			if create.Progress == string(contract.CreatePlanned) {
				unseen = append(unseen, create.Resource)
				continue
			}
			a.out.linef("%s", describeCreate(create))
			a.out.linef("  If it is in the cloud:  %s", a.commandFor(o, "resolve", "--import", create.Resource+"="+cmp.Or(create.ID, "ID")))
			a.out.linef("  If it is not:           %s", a.commandFor(o, "resolve", "--discard", create.Resource))
		}
		if len(unseen) == 0 {
			return
		}
		a.out.linef("These were not seen to begin. One may have, in the last moment before its worker was lost:")
		for _, resource := range unseen {
			a.out.linef("  %s", resource)
		}
		a.out.linef("  If none is in the cloud:  %s", a.commandFor(o, "resolve", "--discard-planned"))
	})
}

func describeCreate(create holdfastv1.InterruptedCreate) string {
	switch {
	case create.ID != "":
		return create.Resource + " (made, with the id " + create.ID + ")"
	case create.Progress == string(contract.CreateCompleted):
		return create.Resource + " (made)"
	case create.Progress == string(contract.CreatePlanned):
		return create.Resource + " (not seen to begin)"
	}
	return create.Resource + " (begun)"
}

// confirmDiscards asks before dropping the only note of a resource that is known to have been made.
func (a *app) confirmDiscards(ctx context.Context, o *object, discards []string) error {
	var made []string
	for _, create := range o.Status.InterruptedCreates {
		if create.Progress == string(contract.CreateCompleted) && slices.ContainsFunc(discards, func(name string) bool { return mask.Plain(name) == create.Resource }) {
			made = append(made, describeCreate(create))
		}
	}
	if len(made) == 0 {
		return nil
	}
	return a.confirm(ctx, "Unless they have been deleted by hand, these exist, and nothing will know of them any more: "+strings.Join(made, ", ")+".")
}

func (a *app) prepareResolve(ctx context.Context, before *object, imports, discards []string, discardPlanned bool) (request, error) {
	if err := a.refuseSuspended(before); err != nil {
		return request{}, err
	}
	asked, named, err := parseResolutions(interruptedResources(before), imports, discards)
	if err != nil {
		return request{}, fmt.Errorf("%w; `%s` lists them", err, a.commandFor(before, "resolve"))
	}
	for i, resource := range interruptedResources(before) {
		if discardPlanned && before.Status.InterruptedCreates[i].Progress == string(contract.CreatePlanned) && !slices.Contains(named, resource) {
			asked.Discard, named = append(asked.Discard, resource), append(named, resource)
		}
	}
	if len(named) == 0 {
		return request{}, fmt.Errorf("every interrupted create has begun; `%s` lists them", a.commandFor(before, "resolve"))
	}
	if err := a.confirmDiscards(ctx, before, asked.Discard); err != nil {
		return request{}, err
	}
	asked.RequestedAt = a.token()
	value, err := json.Marshal(asked)
	if err != nil {
		return request{}, err
	}
	return request{annotations: map[string]string{holdfastv1.ResolveAnnotation: string(value)}, answer: func(o *object) (string, error) {
		// The record keeps only the start of a long value, which is where the time is.
		if !strings.Contains(o.record.Handled.Resolve, asked.RequestedAt) {
			return "", nil
		}
		remaining := interruptedResources(o)
		if !slices.ContainsFunc(named, func(resource string) bool { return slices.Contains(remaining, resource) }) {
			return fmt.Sprintf("settled %d; %d remain.", len(named), len(remaining)), nil
		}
		cause := "the request was ignored"
		if i := slices.IndexFunc(o.record.History, func(run contract.Run) bool { return run.Operation == contract.Resolve }); i >= 0 {
			cause = o.record.History[i].Message
		}
		return "", fmt.Errorf("not all were settled: %s; `%s` lists what remains", cause, a.commandFor(o, "resolve"))
	}, gone: "the object is gone."}, nil
}

// interruptedResources returns the names as the engine knows them, not as they are shown.
func interruptedResources(o *object) []string {
	creates, _, _ := unstructured.NestedSlice(o.raw.Object, "status", "interruptedCreates")
	var resources []string
	for _, create := range creates {
		fields, _ := create.(map[string]any)
		if resource, ok := fields["resource"].(string); ok {
			resources = append(resources, resource)
		}
	}
	return resources
}

// parseResolutions turns the flags into a request, and lists the resources that it names.
func parseResolutions(resources, imports, discards []string) (asked holdfastv1.ResolveRequest, named []string, err error) {
	// A name and an id may both hold "=", so an argument is matched rather than split.
	pick := func(arg string, match func(name string) (id string, ok bool)) (resource, id string, err error) {
		for _, candidate := range resources {
			shown := mask.Plain(candidate)
			parts := strings.Split(shown, "::")
			for _, name := range []string{shown, parts[len(parts)-1]} {
				if rest, ok := match(name); ok && resource != "" && resource != candidate {
					return "", "", fmt.Errorf("%q fits several interrupted creates, so give the whole name", arg)
				} else if ok {
					resource, id = candidate, rest
				}
			}
		}
		if resource == "" {
			return "", "", fmt.Errorf("%q names no interrupted create", arg)
		} else if slices.Contains(named, resource) {
			return "", "", fmt.Errorf("%q names an interrupted create for the second time", arg)
		}
		named = append(named, resource)
		return resource, id, nil
	}

	asked.Import = map[string]string{}
	for _, arg := range imports {
		resource, id, err := pick(arg, func(name string) (string, bool) { return strings.CutPrefix(arg, name+"=") })
		if !strings.Contains(arg, "=") || err == nil && strings.TrimSpace(id) == "" {
			err = fmt.Errorf("--import %q has no id: give RESOURCE=ID for one of the interrupted creates", arg)
		}
		if err != nil {
			return asked, nil, err
		}
		asked.Import[resource] = id
	}
	for _, arg := range discards {
		resource, _, err := pick(arg, func(name string) (string, bool) { return "", arg == name })
		if err != nil {
			return asked, nil, err
		}
		asked.Discard = append(asked.Discard, resource)
	}
	return asked, named, nil
}
