package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view"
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
	return a.withJSON(a.onObject(a.withYes(cmd), func(ctx context.Context, o *view.Object, _ []string) error {
		if len(imports)+len(discards) == 0 && !*planned {
			return a.listInterrupted(o)
		}
		resolutions, err := parseResolutions(o.InterruptedResources(), imports, discards)
		if err != nil {
			return view.Errorf(request.BadResolution, o.Action(view.Resolve), "%v", err)
		}
		resolutions.DiscardPlanned = *planned
		r, err := a.requests.Resolve(o, resolutions)
		if err != nil {
			return err
		}
		if err := a.confirmDiscards(ctx, resolutions.CompletedDiscards(o)); err != nil {
			return err
		}
		return a.send(ctx, r, *wait, a.objectWording(o))
	}))
}

func (a *app) listInterrupted(o *view.Object) error {
	creates := append([]holdfastv1.InterruptedCreate{}, o.Status.InterruptedCreates...)
	return a.show(items[holdfastv1.InterruptedCreate]{creates}, func() {
		if len(creates) == 0 {
			a.err.linef("%s has no interrupted creates.", view.ShortName(o.Ref))
		}
		var unseen []string
		for _, create := range creates {
			if create.Progress == string(contract.CreatePlanned) {
				unseen = append(unseen, create.Resource)
				continue
			}
			a.out.linef("%s", describeCreate(create))
			adoption := create.Resource + "=" + cmp.Or(create.ID, "ID")
			a.out.linef("  If it is in the cloud:  %s", a.objectCommand(o.Ref, "resolve", "--import", adoption))
			a.out.linef("  If it is not:           %s", a.objectCommand(o.Ref, "resolve", "--discard", create.Resource))
		}
		if len(unseen) == 0 {
			return
		}
		a.out.linef("These were not seen to begin. One may have, in the last moment before its worker was lost:")
		for _, resource := range unseen {
			a.out.linef("  %s", resource)
		}
		a.out.linef("  If none is in the cloud:  %s", a.objectCommand(o.Ref, "resolve", "--discard-planned"))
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

// confirmDiscards asks before creates that are known to have completed are discarded.
func (a *app) confirmDiscards(ctx context.Context, completed []holdfastv1.InterruptedCreate) error {
	if len(completed) == 0 {
		return nil
	}
	var described []string
	for _, create := range completed {
		described = append(described, describeCreate(create))
	}
	const consequence = "Unless they have been deleted by hand, these exist, and nothing will know of them any more: "
	return a.confirm(ctx, consequence+strings.Join(described, ", ")+".")
}

// parseResolutions matches the values of --import and --discard with the resources of an object's interrupted creates.
func parseResolutions(resources, imports, discards []string) (request.Resolutions, error) {
	// A name and an id may both contain "=", so an argument is matched against the known names rather than split.
	var named []string
	pick := func(arg string, match func(name string) (id string, ok bool)) (resource, id string, err error) {
		for _, candidate := range resources {
			shown := mask.Plain(candidate)
			parts := strings.Split(shown, "::")
			for _, name := range []string{shown, parts[len(parts)-1]} {
				rest, ok := match(name)
				if !ok {
					continue
				}
				if resource != "" && resource != candidate {
					return "", "", fmt.Errorf("%q fits several interrupted creates, so give the whole name", arg)
				}
				resource, id = candidate, rest
			}
		}
		switch {
		case resource == "":
			return "", "", fmt.Errorf("%q names no interrupted create", arg)
		case slices.Contains(named, resource):
			return "", "", fmt.Errorf("%q names an interrupted create for the second time", arg)
		}
		named = append(named, resource)
		return resource, id, nil
	}

	parsed := request.Resolutions{Import: map[string]string{}}
	for _, arg := range imports {
		resource, id, err := pick(arg, func(name string) (string, bool) { return strings.CutPrefix(arg, name+"=") })
		if !strings.Contains(arg, "=") || err == nil && strings.TrimSpace(id) == "" {
			err = fmt.Errorf("--import %q has no id: give RESOURCE=ID for one of the interrupted creates", arg)
		}
		if err != nil {
			return request.Resolutions{}, err
		}
		parsed.Import[resource] = id
	}
	for _, arg := range discards {
		resource, _, err := pick(arg, func(name string) (string, bool) { return "", arg == name })
		if err != nil {
			return request.Resolutions{}, err
		}
		parsed.Discard = append(parsed.Discard, resource)
	}
	return parsed, nil
}
