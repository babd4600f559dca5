package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

var orphanResource = holdfastv1.GroupVersion.WithResource("orphanrecords")

type orphan = holdfastv1.OrphanRecord

func newOrphans(a *app) *cobra.Command {
	lister := func(use, short string) *cobra.Command {
		return a.withJSON(a.withScope(&cobra.Command{
			Use: use, Short: short, Args: argsAsInUse, ValidArgsFunction: cobra.NoFileCompletions,
			RunE: func(cmd *cobra.Command, _ []string) error { return a.listOrphans(cmd.Context()) },
		}))
	}
	destroy := &cobra.Command{Use: "destroy RECORD", Short: "Finish the destroy from what the record has retained"}
	wait := waitFlag(destroy, runWait)
	current := destroy.Flags().Bool("current-inputs", false, "read all of its Secrets and ConfigMaps again, and go ahead even if they lead to other resources")

	cmd := lister("orphans", "List, destroy or forget resources that deleted stacks left behind, or get their state back")
	cmd.AddCommand(
		lister("list", "List the records; with -n, only those of that namespace's objects"),
		a.onOrphan(destroy, func(ctx context.Context, record *orphan) error { return a.destroyOrphan(ctx, record, *current, *wait) }),
		a.onOrphan(&cobra.Command{Use: "restore RECORD", Short: "Write the record's copy of a state back into its namespace"}, a.restoreState),
		a.onOrphan(&cobra.Command{Use: "state RECORD", Short: "Print the record's copy of a state"}, a.printState),
		a.onOrphan(&cobra.Command{Use: "forget RECORD", Short: "Delete the record, and leave the resources for good"}, a.forgetOrphan),
	)
	return cmd
}

// orphans reads the records without knowing the operator's namespace, which someone
// with rights there alone gives with -n.
func (a *app) orphans(ctx context.Context) ([]*orphan, error) {
	raws, err := a.listRaw(ctx, orphanResource, metav1.NamespaceAll, a.selector)
	switch {
	case apierrors.IsForbidden(err):
		namespace, _ := a.namespace() // The kubeconfig has just been used.
		if raws, err = a.listRaw(ctx, orphanResource, namespace, a.selector); err != nil {
			return nil, fmt.Errorf("orphan records are in the operator's namespace: %w", err)
		}
		a.err.linef("Looking only in namespace %s, as you may not look in all.", namespace)
	case apierrors.IsNotFound(err):
		return nil, errors.New("the cluster serves no orphan records; install Holdfast, or check --context")
	case err != nil:
		return nil, err
	}
	records := make([]*orphan, len(raws))
	for i := range raws {
		records[i] = &orphan{}
		if err := decodePlain(&raws[i], records[i]); err != nil {
			return nil, err
		}
	}
	if only := a.overrides.Context.Namespace; only != "" && !a.allNamespaces {
		records = slices.DeleteFunc(records, func(r *orphan) bool { return r.Namespace != only && r.Spec.Object.Namespace != only })
	}
	return records, nil
}

func (a *app) listOrphans(ctx context.Context) error {
	records, err := a.orphans(ctx)
	if err != nil {
		return err
	}
	return a.show(items[*orphan]{records}, func() {
		if len(records) == 0 {
			a.err.linef("No orphan records found.")
			return
		}
		rows := [][]string{{"RECORD", "OBJECT", "REASON", "AGE", "STATE", "MESSAGE"}}
		for _, r := range records {
			message := cmp.Or(r.Status.Message, r.Spec.Message)
			if destroying(r) {
				message = "A destroy has been asked for."
			}
			rows = append(rows, []string{
				r.Name, contract.ObjectRef(r.Spec.Object).String(), r.Spec.Reason, a.age(r.CreationTimestamp.Time),
				contract.Identity(r.Spec.Identity).String(), contract.Clip(message, maxCell),
			})
		}
		a.out.table(rows)
	})
}

func destroying(r *orphan) bool {
	asked := r.Annotations[holdfastv1.DestroyAnnotation]
	return asked != "" && asked != r.Status.HandledRequest
}

// onOrphan makes cmd a command whose argument names a record.
func (a *app) onOrphan(cmd *cobra.Command, run func(context.Context, *orphan) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = argsAsInUse, a.completeOrphans
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		records, err := a.orphans(cmd.Context())
		if err != nil {
			return err
		}
		switch records = slices.DeleteFunc(records, func(r *orphan) bool { return r.Name != args[0] }); len(records) {
		case 0:
			return fmt.Errorf("found no orphan record %q; `%s` lists them", args[0], a.commandLine(a.program, "orphans"))
		case 1:
			return run(cmd.Context(), records[0])
		}
		return fmt.Errorf("namespaces %s and %s both have a record %q; choose with -n", records[0].Namespace, records[1].Namespace, args[0])
	}
	return a.withYes(cmd)
}

func describeOrphan(r *orphan) string {
	text := fmt.Sprintf("%s left the stack %s. %s", contract.ObjectRef(r.Spec.Object), contract.Identity(r.Spec.Identity), r.Spec.Message)
	for _, create := range r.Spec.InterruptedCreates {
		text += "\nNot in the state, so no destroy removes it: " + describeCreate(create)
	}
	return text
}

func (a *app) destroyOrphan(ctx context.Context, record *orphan, currentInputs bool, wait time.Duration) error {
	if err := a.confirm(ctx, describeOrphan(record)+"\nEvery resource in that stack will be destroyed."); err != nil {
		return err
	}
	// A destroy that is under way is joined, since a new value would ask for another.
	token := record.Annotations[holdfastv1.DestroyAnnotation]
	if !destroying(record) {
		token = a.token()
		annotations := map[string]string{holdfastv1.DestroyAnnotation: token, holdfastv1.DestroyInputsAnnotation: ""}
		if currentInputs {
			annotations[holdfastv1.DestroyInputsAnnotation] = holdfastv1.CurrentInputs
		}
		if err := a.patch(ctx, orphanResource, record, request{annotations: annotations}); err != nil {
			return err
		}
	}
	return a.await(ctx, record.Name, wait, a.commandLine(a.program, "orphans"), func(ctx context.Context) (string, error) {
		err := a.follow(ctx, orphanResource, record, func(raw *unstructured.Unstructured) (bool, error) {
			var current orphan
			if err := decodePlain(raw, &current); err != nil || current.Status.HandledRequest != token {
				return false, err
			}
			return false, fmt.Errorf("the record stays: %s", current.Status.Message)
		})
		if errors.Is(err, errGone) {
			return "destroyed, and the record is gone.", nil
		}
		return "", err
	})
}

func (a *app) forgetOrphan(ctx context.Context, record *orphan) error {
	consequence := "\nIts resources stay in the cloud, and Holdfast drops all that it would need to destroy them."
	if record.Spec.StateCopy != "" {
		consequence += " That includes its copy of the state, which may be the only one."
	}
	if destroying(record) {
		consequence += " A destroy is under way, and may be left half done."
	}
	if err := a.confirm(ctx, describeOrphan(record)+consequence); err != nil {
		return err
	}
	client, err := a.client()
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &record.UID}}
	if err := client.Resource(orphanResource).Namespace(record.Namespace).Delete(ctx, record.Name, options); err != nil {
		return advise(err)
	}
	a.out.linef("%s: forgotten. Nothing was destroyed.", record.Name)
	return nil
}
